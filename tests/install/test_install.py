"""The library as users get it: installed, packed or fetched. Their programs here are the manual's lines."""

import os
import re
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from manual import examples
from scenes import save, texture

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PIXELS = """
#include <stdio.h>
static unsigned char pixels_a[300 * 400], pixels_b[300 * 400];
static const int width = 400, height = 300;
int main(void) {
  if (!fread(pixels_a, sizeof pixels_a, 1, stdin) || !fread(pixels_b, sizeof pixels_b, 1, stdin)) return 1;
"""
VIEWS = [texture(430, 300)[:, 30:].copy(), texture(430, 300)[:, :400].copy()]


def call(*command, **settings):
    done = subprocess.run(list(map(str, command)), capture_output=True, **settings)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


def write_program(language, file):
    """In C++ it has the README's lines, and then the guide's."""
    (first,) = examples("README.md" if language == "cpp" else "docs/api.md", language).values()
    includes, lines = first.split("\n\n", 1)
    more = "".join(examples("docs/guide.md", language).values())
    file.write_text(f"{includes}{PIXELS}{lines}{more}}}\n")
    return file


def check_matches(program, lines=1, **settings):
    printed = call(program, input=VIEWS[0].tobytes() + VIEWS[1].tobytes(), **settings).splitlines()
    assert len(printed) == lines
    assert all(int(line.split()[0]) > 500 for line in printed), printed


def build_project(folder, *definitions):
    source = write_program("cpp", folder / "modern.cpp")
    call("cmake", "-S", HERE / "project", "-B", folder, "-GNinja", f"-DMODERN_SOURCE={source}", *definitions)
    call("cmake", "--build", folder)
    for name, view in zip("ab", VIEWS, strict=True):
        save(folder / f"{name}.jpg", view)  # cv::imread gives it three channels
    check_matches(folder / "modern", lines=4, cwd=folder)
    assert call(folder / "classic") == "8\n"


def build_c(prefix, folder):
    (package,) = prefix.rglob("cudasift.pc")
    flags = shlex.split(call("pkg-config", "--cflags", "--libs", package))
    call(
        "gcc",
        "-std=c99",
        "-Wall",
        "-Werror",
        write_program("c", folder / "main.c"),
        *flags,
        "-o",
        folder / "main",
    )
    check_matches(folder / "main", env=os.environ | {"LD_LIBRARY_PATH": str(package.parents[1])})


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    call("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_c_builds_through_pkg_config(prefix, tmp_path):
    build_c(prefix, tmp_path)


def test_cpp_builds_through_find_package(prefix, tmp_path):
    build_project(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")


def test_the_cpp_example_builds_as_a_project_of_its_own(prefix, tmp_path):
    call(
        "cmake",
        "-S",
        ROOT / "samples/cpp_example",
        "-B",
        tmp_path,
        "-GNinja",
        f"-DCMAKE_PREFIX_PATH={prefix}",
    )
    call("cmake", "--build", tmp_path)
    assert "shifted by 30, 20" in call(tmp_path / "cpp_example")


def test_only_cudasifts_three_headers_are_found_without_their_folder(prefix, tmp_path):
    names = sorted(file.name for file in (prefix / "include/cudasift").glob("*.h*"))
    for name in names:
        (tmp_path / name).write_text(f"the users own {name}\n")
    flags = shlex.split(call("pkg-config", "--cflags", *prefix.rglob("cudasift.pc")))
    source = "".join(f"#include <{name}>\n" for name in names).encode()
    text = call("g++", "-E", "-xc++", *flags, "-I", tmp_path, "-", input=source)
    ours = [name for name in names if f"the users own {name}" not in text]
    assert ours == ["cudaImage.h", "cudaSift.h", "cudaSiftH.h"]


def test_cpp_builds_through_fetch_content_and_a_static_library_installs(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build*"))
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "All"]):
        call("git", "-C", source, "-c", "user.name=tests", "-c", "user.email=tests@localhost", *command)
    for name in ("fetched", "found"):
        (tmp_path / name).mkdir()
    build_project(
        tmp_path / "fetched",
        f"-DFROM_GIT=file://{source}",
        "-DBUILD_SHARED_LIBS=OFF",
        "-DCUDASIFT_CUDA=OFF",
        "-DCUDASIFT_CPU_DISPATCH=OFF",
        "-DCUDASIFT_INSTALL=ON",
    )
    assert not list((tmp_path / "fetched").rglob("sift_tests*"))
    call("cmake", "--install", tmp_path / "fetched", "--prefix", tmp_path / "static")
    build_c(tmp_path / "static", tmp_path)
    build_project(tmp_path / "found", f"-DCMAKE_PREFIX_PATH={tmp_path / 'static'}")


def test_the_collection_library_makes_a_database(prefix, tmp_path):
    for name, view in zip(("a.jpg", "b.png"), VIEWS, strict=True):
        save(tmp_path / "photos" / name, view)
    (example,) = examples("docs/tools/colmap.md", "cpp").values()
    include, lines = example.split("\n", 1)
    (tmp_path / "main.cpp").write_text(
        f"{include}\nint main() {{\n{lines}"
        'cudasift::ColmapFeatures stored("database.db", cudasift::collection::DefaultReader());\n'
        'const int count = stored.Read("b.png").Size();\n'
        "return summary.pairs_verified != 1 || count < 100 ||"
        ' stored.Extract("photos/b.png").Size() != count; }\n'
    )
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(user CXX)\nfind_package(cudasift REQUIRED)\n"
        "add_executable(main main.cpp)\ntarget_link_libraries(main cudasift::collection)\n"
    )
    call("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", tmp_path / "build")
    done = subprocess.run([tmp_path / "build/main"], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_the_programs_and_only_the_public_headers_are_installed(prefix):
    for program in ("sift_match", "sift_extract", "sift_colmap", "split_image"):
        assert re.match(r"\d+\.\d+\.\d+", call(prefix / "bin" / program, "--version"))
    assert {file.name for file in prefix.rglob("*.h*")} == {
        file.name for file in ROOT.glob("include/**/*.h*")
    }


def test_cpack_makes_both_packages(build, tmp_path):
    call("cpack", "-B", tmp_path, cwd=build)
    assert "libcudasift.so.1" in call("dpkg-deb", "--contents", *tmp_path.glob("*.deb"))
    with tarfile.open(*tmp_path.glob("*.tar.gz")) as archive:
        assert any(name.endswith("bin/sift_match") for name in archive.getnames())
