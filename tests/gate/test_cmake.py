"""The example project, from a fresh copy, with no nvcc but the extra's."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from cli.installed import COMMAND, EXAMPLES, refusal, warpcount
from gate.support import needs_cmake

pytestmark = needs_cmake


@pytest.fixture
def cmake(tmp_path):
    folders = [folder for folder in os.get_exec_path() if not shutil.which("nvcc", path=folder)]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("CUDA")}
    environment["PATH"] = os.pathsep.join([str(Path(COMMAND).parent), *folders])
    environment["warpcount_DIR"] = warpcount("cmake").stdout.strip()

    def call(*arguments, fails=False):
        command = [shutil.which("cmake"), *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return " ".join((done.stdout + done.stderr).split())

    return call


def test_two_commands_give_a_baseline_and_a_gate_that_names_the_test_and_the_line(cmake, tmp_path):
    shutil.copytree(EXAMPLES / "cmake", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("build"))
    assert "warpcount/cuda/bin/nvcc" in cmake("--workflow", "--preset", "baseline")
    source = tmp_path / "filters.cu"
    source.write_text(source.read_text().replace("BLOCKS_PER_SM = 1", "BLOCKS_PER_SM = 8"))
    printed = cmake("--workflow", "--preset", "gate", fails=True)
    assert "smooth: smooth(float*, int) (sm_90) grew from 0 to 592 bytes of spills" in printed
    assert "They are mostly at filters.cu:17" in printed and "scale:" not in printed
    assert "filters.cu:17" in (tmp_path / "build/warpcount/gate.md").read_text()


@pytest.mark.thorough
def test_any_project_can_use_the_extra_with_the_shared_runtime_and_the_driver(cmake, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(plain LANGUAGES CXX CUDA)
        find_package(CUDAToolkit REQUIRED)
        add_executable(add {EXAMPLES}/vec_add.cu)
        set_target_properties(add PROPERTIES CUDA_RUNTIME_LIBRARY Shared CUDA_SEPARABLE_COMPILATION ON)
        target_link_libraries(add CUDA::cuda_driver)
    """)
    nvcc = warpcount("cmake", "--toolkit", tmp_path / "build/cuda").stdout.strip()
    cmake("-B", "build", f"-DCMAKE_CUDA_COMPILER={nvcc}", "-DCMAKE_CUDA_ARCHITECTURES=90")
    cmake("--build", "build")
    assert "42 no error" in warpcount("run", tmp_path / "build/add", 1, 1024).stdout


def test_a_toolkit_replaces_no_file(tmp_path):
    (tmp_path / "include").mkdir()
    assert "in the way" in refusal("cmake", "--toolkit", tmp_path)
    assert os.listdir(tmp_path) == ["include"]
