"""Builds the extension module. All else is in pyproject.toml."""

import sysconfig
from glob import glob

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# A free-threaded Python has no stable ABI, and needs a build of its own.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")


def files(suffix: str) -> list[str]:
    return sorted(
        glob(f"cperf/core/**/*{suffix}", recursive=True) + glob(f"cperf/binding/*{suffix}")
    )


class BuildForAllPythons(build_ext):
    def get_ext_filename(self, fullname: str) -> str:
        """Python 3.15 prefers a suffix with the platform in it, which older ones don't look for."""
        return fullname.replace(".", "/") + ".abi3.so"


setup(
    cmdclass={"build_ext": BuildForAllPythons} if STABLE_ABI else {},
    ext_modules=[
        Extension(
            "cperf._core",
            sources=files(".c"),
            depends=files(".h"),
            include_dirs=["cperf/core"],
            define_macros=[("_GNU_SOURCE", None), ("_FILE_OFFSET_BITS", "64")],
            extra_compile_args=["-std=c11", "-O2", "-fvisibility=hidden", "-pthread"],
            extra_link_args=["-pthread"],
            libraries=["dl", "m"],
            py_limited_api=STABLE_ABI,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp310"}} if STABLE_ABI else {},
)
