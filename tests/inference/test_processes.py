import pytest
from processes import python

from absahub.inference.processes import cpu_name


@pytest.mark.parametrize(
    ("cpuinfo", "name"),
    [
        ("cpu family\t: 25\nmodel\t\t: 1\nmodel name\t: EPYC\n\n", "EPYC (family 25, model 1)"),
        ("cpu family\t: 26\nmodel\t\t: 2\nmodel name\t: EPYC\n\n", "EPYC (family 26, model 2)"),
        ("processor\t: 0\nmodel name\t: ARMv7 Processor\n", "ARMv7 Processor"),
        ("processor\t: 0\nBogoMIPS\t: 50.00\n", None),
    ],
)
def test_generations_of_one_name_are_told_apart(cpuinfo, name):
    assert cpu_name(cpuinfo) == name


def test_two_processes_on_a_cpu_says_that_it_is_one_process(tmp_path):
    script = tmp_path / "join.py"
    script.write_text(
        "from absahub.inference.processes import join_processes\n"
        "print(join_processes().num_processes, join_processes().num_processes)"
    )
    launch = python("-m", "accelerate.commands.launch", "--cpu", "--num_processes", 2, script)
    assert launch.stdout == "1 1\n"
    assert launch.stderr.count("torchrun --nproc-per-node 2") == 1
