/* The actions follow NVIDIA's Xid catalogue of October 2025. Numbers that it calls unused have no row. */
#include "events/kernel/xid_table.h"

#define NOTE HWF_EVENT_INFO, HWF_REMEDY_NONE
#define JOB HWF_EVENT_INFO, HWF_REMEDY_RESTART_JOB
#define WARN HWF_EVENT_WARNING, HWF_REMEDY_INSPECT
#define RESET HWF_EVENT_CRITICAL, HWF_REMEDY_RESET
#define REBOOT HWF_EVENT_CRITICAL, HWF_REMEDY_REBOOT
#define INSPECT HWF_EVENT_CRITICAL, HWF_REMEDY_INSPECT
#define REPLACE HWF_EVENT_CRITICAL, HWF_REMEDY_REPLACE

#define BAD_COMMANDS "a job sent the GPU an invalid stream of commands"
#define COPY_ENGINE "a job's work failed in a copy engine"
#define VIDEO_DECODER "a job's work failed in a video decoder"
#define JPEG_DECODER "a job's work failed in a JPEG decoder"
#define OPTICAL_FLOW "a job's work failed in the optical flow engine"

static const struct {
    int first, last;
    enum hwf_event_severity severity;
    enum hwf_remedy remedy;
    const char *text;
} rows[] = {
    {8, 8, JOB, "a job's work made no progress"},
    {11, 11, JOB, BAD_COMMANDS},
    {13, 13, JOB, "a job's kernel raised an exception"},
    {14, 14, NOTE, "an error that was made up for a test"},
    {25, 25, JOB, BAD_COMMANDS},
    {31, 31, JOB, "a job used an invalid address"},
    {32, 32, JOB, BAD_COMMANDS},
    {37, 38, NOTE, "the driver's firmware reported an error"},
    {39, 41, JOB, COPY_ENGINE},
    {43, 43, NOTE, "a job's work was stopped after its own fault"},
    {44, 44, NOTE, "a fault while switching between jobs"},
    {45, 45, NOTE, "a job's work was removed, after another error or a kill"},
    {46, 46, RESET, "the GPU has stopped working"},
    {48, 48, RESET, "an uncorrectable error in the GPU's memory"},
    {54, 54, INSPECT, "the GPU's power cable is not connected"},
    {60, 60, JOB, "a job's work failed in the video processor"},
    {62, 62, RESET, "a microcontroller of the GPU has halted"},
    {63, 63, NOTE, "a row of the GPU's memory will be replaced at the next reset"},
    {64, 64, REPLACE, "a bad row of the GPU's memory could not be replaced"},
    {66, 67, NOTE, "the driver made an illegal access"},
    {68, 68, JOB, VIDEO_DECODER},
    {69, 69, JOB, "a job gave the graphics engine an invalid command"},
    {70, 72, JOB, COPY_ENGINE},
    {74, 74, INSPECT, "an NVLink has failed"},
    {75, 77, JOB, COPY_ENGINE},
    {78, 78, HWF_EVENT_WARNING, HWF_REMEDY_CONFIGURE, "a virtual GPU could not start"},
    {79, 79, REBOOT, "the GPU has fallen off the bus"},
    {80, 80, JOB, "the GPU received corrupt data"},
    {82, 82, JOB, JPEG_DECODER},
    {83, 84, JOB, VIDEO_DECODER},
    {85, 85, JOB, COPY_ENGINE},
    {86, 86, JOB, OPTICAL_FLOW},
    {88, 89, JOB, VIDEO_DECODER},
    {92, 92, NOTE, "many corrected errors in the GPU's memory"},
    {93, 93, NOTE, "the InfoROM is written more often than it should be"},
    {94, 94, JOB, "a memory error that was confined to one job"},
    {95, 95, RESET, "a memory error that could not be confined to one job"},
    {96, 98, JOB, VIDEO_DECODER},
    {99, 105, JOB, JPEG_DECODER},
    {106, 107, NOTE, "a test message from the management bus"},
    {108, 108, NOTE, "an address could not be translated across NVLink"},
    {109, 109, RESET, "switching between jobs timed out"},
    {110, 110, RESET, "a security fault in the GPU"},
    {119, 119, RESET, "the GPU's system processor (GSP) does not answer"},
    {120, 120, RESET, "the GPU's system processor (GSP) has failed"},
    {121, 121, NOTE, "corrected errors on the link between CPU and GPU"},
    {126, 135, JOB, COPY_ENGINE},
    {136, 136, RESET, "a link could not be trained"},
    {137, 137, NOTE, "a job made a forbidden access across NVLink"},
    {139, 139, JOB, OPTICAL_FLOW},
    {140, 140, RESET, "a memory error from which the driver could not recover"},
    {141, 141, NOTE, "an error on CUDA's fast path"},
    {142, 142, WARN, "an error in a video encoder"},
    {143, 143, RESET, "the GPU could not be initialized"},
    {144, 150, WARN, "an NVLink error"},
    {151, 151, REBOOT, "the keys of confidential computing could not be changed"},
    {152, 153, NOTE, "an error in the deep learning accelerator"},
    {154, 154, WARN, "the driver asks for a recovery that hwfacts does not know"},
    {155, 155, RESET, "software has taken an NVLink down"},
    {156, 156, RESET, "a faulty unit of the GPU will be retired at the next reset"},
    {157, 157, NOTE, "a faulty unit of the GPU has no spare"},
    {158, 158, RESET, "a fatal timeout in the GPU"},
    {159, 159, WARN, "an error on the coherent link between CPU and GPU"},
    {160, 160, NOTE, "a memory channel will be retired at the next reset"},
    {161, 161, NOTE, "a faulty memory channel has no spare"},
    /* From here on the catalogue gives no action; from 173 on, only the driver's source names them. */
    {162, 162, NOTE, "power smoothing is on again"},
    {163, 163, NOTE, "power smoothing is off"},
    {164, 164, WARN, "the power smoothing circuit is nearly worn out"},
    {165, 165, WARN, "the power smoothing circuit is worn out"},
    {166, 166, WARN, "confidential traffic on an NVLink that was not yet encrypted"},
    {167, 167, WARN, "a timeout on PCIe"},
    {168, 168, WARN, "errors in a protected region have reduced the GPU's memory"},
    {169, 169, WARN, "the GPU's security microcontroller has halted"},
    {170, 170, WARN, "an error on an encrypted NVLink"},
    {171, 171, RESET, "an uncorrectable error in the GPU's DRAM"},
    {172, 172, RESET, "an uncorrectable error in the GPU's SRAM"},
    {173, 173, WARN, "the link between CPU and GPU has failed"},
    {175, 175, WARN, "an error in the GPU's memory system"},
    {176, 176, WARN, "a fault after corrected errors on PCIe"},
};

struct hwf_kernel_meaning hwf_xid_meaning(int64_t number)
{
    for (size_t i = 0; i < HWF_COUNT(rows); i++)
        if (number >= rows[i].first && number <= rows[i].last)
            return (struct hwf_kernel_meaning){
                .severity = rows[i].severity, .remedy = rows[i].remedy, .text = rows[i].text};
    return (struct hwf_kernel_meaning){NULL, WARN, "an error that hwfacts does not know; see NVIDIA's Xid catalogue"};
}
