"""Builds the extension module. All else is in pyproject.toml."""

from glob import glob

from setuptools import Extension, setup


def files(suffix: str) -> list[str]:
    return sorted(
        glob(f"cperf/core/**/*{suffix}", recursive=True) + glob(f"cperf/binding/*{suffix}")
    )


setup(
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
            py_limited_api=True,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)
