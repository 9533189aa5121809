/* Adds up %total, of SUM_TYPE and SUM_BYTES, over the group, and stores that in the group's element of %partials. */
    .shared .align 8 .SUM_TYPE totals[HWF_GROUP_SIZE];
    .reg .SUM_TYPE %their_total;
    .reg .u32 %own_slot, %their_slot, %half;
    .reg .u64 %partial;
    .reg .pred %adds, %halves_left, %leads;

    mov.u32 %own_slot, totals;
    mad.lo.u32 %own_slot, %local, SUM_BYTES, %own_slot;
    st.shared.SUM_TYPE [%own_slot], %total;
    mov.u32 %half, HWF_GROUP_SIZE;
HALVE:
    /* In each round the lower half writes, and reads only from the upper half. */
    bar.sync 0;
    shr.u32 %half, %half, 1;
    setp.lt.u32 %adds, %local, %half;
    mad.lo.u32 %their_slot, %half, SUM_BYTES, %own_slot;
    @%adds ld.shared.SUM_TYPE %their_total, [%their_slot];
    @%adds add.SUM_TYPE %total, %total, %their_total;
    @%adds st.shared.SUM_TYPE [%own_slot], %total;
    setp.gt.u32 %halves_left, %half, 1;
    @%halves_left bra.uni HALVE;

    setp.eq.u32 %leads, %local, 0;
    mad.wide.u32 %partial, %group, SUM_BYTES, %partials;
    @%leads st.global.SUM_TYPE [%partial], %total;
