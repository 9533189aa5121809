"""The GPUs' kernels before tools that we did not write: Oclgrind, clang for AMD's targets, and NVIDIA's assembler."""

import functools
import json
import re
import subprocess
from collections import Counter

import pytest

from support.accelerators import POCL, STAND_INS
from support.amd import MATRIX_CORES, amd_gpus
from support.programs import BUILD, find_program, private_environment

GROUPS, GROUP_SIZE = 2, 256
THREADS = GROUPS * GROUP_SIZE
ROWS = THREADS // 4


def need(*names):
    path = next(filter(None, map(find_program, names)), None)
    if not path:
        pytest.skip(f"{names[0]} is not installed")
    return path


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Gives the text and the options of every program that the probe would build for a target."""

    @functools.cache
    def record(target):
        if not POCL.exists():
            pytest.skip("PoCL is not installed")
        folder = tmp_path_factory.mktemp(target)
        gpus = amd_gpus(folder, target, builds=str(folder / "builds"), faults={"clBuildProgram": -11})
        subprocess.run(
            [STAND_INS / "opencl_layer/load_programs"], env=private_environment(folder, gpus.env), check=True
        )
        return [json.loads(line) for line in (folder / "builds").read_text().splitlines()]

    return record


def kernels_of(program):
    return re.findall(r"^KERNEL (\w+)", program["text"], re.M)


def find(programs, *words):
    (program,) = [each for each in programs if all(word in each["text"] + each["options"] for word in words)]
    return program


def buffer(size, start="uchar fill=0"):
    return f"<size={size} {start}>"


def numbers(*values):
    return [f"<size=8 ulong> {value}" for value in values]


# Small arguments for each kernel. The counts take every loop round more than once, and end in the midst of a group.
ARGUMENTS = {
    "sum": [buffer(8 * GROUPS), buffer(8 * 11001), *numbers(11001)],
    "fill": [buffer(4 * 1100), *numbers(1100, 3)],
    "triad": [*[buffer(16 * 1100)] * 3, *numbers(4 * 1100, 3)],
    "count_launch": [buffer(4)],
    "build_matrix": [buffer(4 * (ROWS + 1)), buffer(4 * 27 * ROWS), buffer(8 * 27 * ROWS), buffer(8 * ROWS)]
    + numbers(ROWS),
    "spmv": [buffer(4 * (ROWS + 1), f"uint range=0:27:{27 * ROWS}"), buffer(4 * 27 * ROWS), buffer(8 * 27 * ROWS)]
    + [buffer(8 * ROWS), buffer(8 * ROWS), *numbers(ROWS)],
    "arithmetic": [buffer(4 * GROUPS), buffer(8 * 16 * GROUP_SIZE), *numbers(1, 5, 1)],
    "multiply": [buffer(8 * GROUPS), *numbers(2, 5)],
    "write_pattern": [buffer(16 * 1100), *numbers(1100, 5, 255, 1)],
    "check_pattern": [buffer(8 * GROUPS), buffer(16 * THREADS), buffer(16 * 1100), *numbers(1100, 5, 255, 1)],
}


def simulate(folder, program, kernel):
    """What Oclgrind has to say: races, accesses out of bounds or out of line, and barriers that not all reach."""
    (folder / "program.cl").write_text(MATRIX_CORES + program["text"])
    lines = ["program.cl", kernel, f"{THREADS} 1 1", f"{GROUP_SIZE} 1 1", *ARGUMENTS[kernel]]
    (folder / "launch").write_text("\n".join(lines) + "\n")
    command = [need("oclgrind-kernel"), "--data-races", "--uniform-writes", "--max-errors", "3"]
    command += ["--build-options", program["options"], "launch"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    said = re.sub(r"\d+ warnings? generated.", "", done.stdout + done.stderr)
    return said + (f"exit status {done.returncode}" if done.returncode else "")


def test_oclgrind_finds_no_race_in_any_kernel(tmp_path, programs):
    launches = [(program, kernel) for program in programs("gfx90a") for kernel in kernels_of(program)]

    assert {kernel for _, kernel in launches} == set(ARGUMENTS)
    for program, kernel in launches:
        assert simulate(tmp_path, program, kernel).strip() == "", (kernel, program["options"])


def test_oclgrind_would_find_a_missing_barrier(tmp_path, programs):
    program = find(programs("gfx90a"), "KERNEL spmv")
    spoilt = {**program, "text": program["text"].replace("barrier(CLK_LOCAL_MEM_FENCE);", "")}

    assert "data race" in simulate(tmp_path, spoilt, "spmv")


def compile_for(target, program):
    """AMD's assembly. Without AMD's device libraries OpenCL's built-in functions stay calls, which no timed loop has."""
    command = [need("clang-19", "clang-20", "clang-21"), "-x", "cl", "-target", "amdgcn-amd-amdhsa", f"-mcpu={target}"]
    command += ["-nogpulib", "-O3", *program["options"].split(), "-S", "-o", "-", "-"]
    done = subprocess.run(command, input=program["text"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def longest_loop(assembly, label, branch, instruction):
    """How often each instruction stands in the longest stretch from a label to a branch back to it."""
    loops = [
        Counter(re.findall(instruction, assembly[start.end() : start.end() + back.end()], re.M))
        for start in re.finditer(label, assembly, re.M)
        if (back := re.search(branch.format(re.escape(start[1])), assembly[start.end() :]))
    ]
    return max(loops, key=lambda loop: sum(loop.values()))


def assert_loop(loop, start, count, most_others):
    wanted = sum(times for name, times in loop.items() if name.startswith(start))
    assert wanted == count and sum(loop.values()) - wanted <= most_others, loop


@pytest.mark.parametrize(
    "target, fp32, fp32_count, fp64, matrix",
    [
        ("gfx908", "v_fma", 512, "v_fma_f64", "v_mfma_f32_16x16x16f16"),
        ("gfx90a", "v_pk_fma_f32", 256, "v_fma", "v_mfma_f32_16x16x16f16"),
        ("gfx942", "v_pk_fma_f32", 256, "v_fma", "v_mfma_f32_16x16x16_f16"),
        ("gfx1100", "v_dual_fmac_f32", 256, "v_fma_f64", "v_wmma_f32_16x16x16_f16"),
        ("gfx1201", "v_dual_fmac_f32", 256, "v_fma_f64", "v_wmma_f32_16x16x16_f16"),
    ],
)
def test_amds_loops_have_the_fastest_instruction_and_little_else(programs, target, fp32, fp32_count, fp64, matrix):
    def loop_of(*words):
        assembly = compile_for(target, find(programs(target), "KERNEL arithmetic", *words))
        loop = longest_loop(assembly, r"^(\.LBB\w+):", r"s_cbranch_\w+ {}\b", r"^\t([a-z]\w+)")
        # It is a hint, which takes no turn of the vector unit.
        loop.pop("s_delay_alu", None)
        return loop

    assert_loop(loop_of("EACH_CHAIN", "TYPE=float"), fp32, fp32_count, most_others=5)
    assert_loop(loop_of("EACH_CHAIN", "TYPE=double"), fp64, 512, most_others=5)
    assert_loop(loop_of("PRODUCT"), matrix, 16, most_others=8)


@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
def test_every_other_program_compiles_for_amd(programs, target):
    others = [program for program in programs(target) if "arithmetic" not in kernels_of(program)]

    assert len(others) >= 9
    for program in others:
        assert re.findall(r"\.amdhsa_kernel (\w+)", compile_for(target, program)) == kernels_of(program)


@pytest.mark.parametrize(
    "name, architecture, start, count, most_others",
    [
        ("fp32", "sm_90a", "FFMA", 512, 3),
        ("fp64", "sm_90a", "DFMA", 512, 3),
        ("wgmma", "sm_90a", "HGMMA", 4, 16),
        ("wmma", "sm_80", "HMMA", 32, 8),
    ],
)
def test_nvidias_loops_have_little_else_either(tmp_path, name, architecture, start, count, most_others):
    ptxas, nvdisasm = (need(tool, f"/usr/local/cuda/bin/{tool}") for tool in ("ptxas", "nvdisasm"))
    subprocess.run([ptxas, f"-arch={architecture}", BUILD / f"ptx/{name}.ptx", "-o", tmp_path / "cubin"], check=True)
    assembly = subprocess.check_output([nvdisasm, "--print-code", tmp_path / "cubin"], text=True)

    loop = longest_loop(assembly, r"^(\.L_\w+):", r"BRA\S* .*\({}\)", r"\*/\s+(?:@\S+ )?([A-Z]\w+)")
    assert_loop(loop, start, count, most_others)
