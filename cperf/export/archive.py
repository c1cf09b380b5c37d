"""Copying what a recording needs into a binary cache root."""

from __future__ import annotations

import filecmp
import os
import shutil

from cperf.base.files import replacing, write_file
from cperf.code.source_by_id import source_place
from cperf.code.source_search import path_parts
from cperf.errors import UsageError
from cperf.model.parts import prepare_listings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from cperf.code.source_text import SourceText
    from cperf.model.parts import Binary
    from cperf.model.profile import Profile


def archive(profile: Profile, folder: str) -> Iterator[str]:
    """Copy each binary, debug file and list of symbols, and yield the path of each copy.

    One root can serve many recordings. A second build of one path goes under its build id.
    """
    found = profile.binary_files()
    os.makedirs(folder, exist_ok=True)
    root = os.path.realpath(folder)
    kernel = next((b for b in found if b.kind == "kernel" and found[b]["has_recorded_id"]), None)
    for binary, files in found.items():
        main, debug, has_recorded_id = files["main"], files["debug"], files["has_recorded_id"]
        if main is None:
            continue
        if binary.kind in ("kernel", "module") and files["is_symbol_list"]:
            # A kernel's and its modules' list of symbols. Its addresses are secrets.
            place = (
                f"{_id_path(kernel)}/kallsyms" if kernel else _free_place(root, "kallsyms", main)
            )
            if not os.path.exists(os.path.join(root, place)):
                _copy(main, root, place, private=True)
            yield os.path.join(root, place)
            continue
        if own_place := files["place"]:
            place = _free_place(root, own_place, main)
        elif binary.kind == "vdso":
            place = _vdso_place(root, profile, binary, main, has_recorded_id)
        else:
            place = _place(root, binary, main, has_recorded_id)
        yield _copy(main, root, place)
        if debug and binary.build_id:
            yield _copy(debug, root, f"usr/lib/debug/{_id_path(binary)}.debug")
        elif debug:
            yield _copy(debug, root, os.path.join(os.path.dirname(place), os.path.basename(debug)))
        for part, part_place in files["parts"]:
            yield _copy(
                part, root, part_place if binary.build_id else _free_place(root, part_place, part)
            )


def archive_sources(profile: Profile, folder: str, text: SourceText) -> Iterator[str]:
    """Copy the source files of the sampled functions and their callers, if `text` trusts them."""
    root = os.path.realpath(folder)
    prepare_listings(profile.all_functions, source=True)
    for binary, sources in profile.known_sources().items():
        checksums: dict[str, str | None] = {
            f.file: None for s in sources for f in s.inline_chain if f.file
        }
        for path, checksum in sorted((checksums | {s.file: s.checksum for s in sources}).items()):
            built = sources[0].built
            file = text.file(path, checksum, built)
            if file.problem:
                continue
            if binary.build_id:
                yield _copy(file.path, root, source_place(binary.build_id, path))
                continue
            copy = _copy(file.path, root, _free_place(root, "/".join(path_parts(path)), file.path))
            if built:  # With no id, only its time can show that it is the one that was compiled.
                os.utime(copy, (built - 1, built - 1))
            yield copy


def _id_path(binary: Binary) -> str:
    build_id = binary.build_id or ""
    return f".build-id/{build_id[:2]}/{build_id[2:]}"


def _vdso_place(
    root: str, profile: Profile, vdso: Binary, file: str | bytes, has_recorded_id: bool
) -> str:
    """Without an id, it goes where the kernel's own installation would put it."""
    if has_recorded_id:
        return f"{_id_path(vdso)}/vdso"
    return _free_place(root, f"lib/modules/{profile.machine.os_release}/vdso/vdso64.so", file)


def _place(root: str, binary: Binary, file: str | bytes, has_recorded_id: bool) -> str:
    """Where, below the root, a search will find the file."""
    if binary.kind == "jit":
        # A container's map is named by the id inside it, and is sought by the one that perf saw.
        parts = os.fsdecode(file).split("/")
        name = f"perf-{parts[2]}.map" if parts[:2] == ["", "proc"] else parts[-1]
        return _free_place(root, f"tmp/{name}", file)
    by_id = f"{_id_path(binary)}/elf" if has_recorded_id else None
    if binary.kind == "kernel":
        return by_id or _free_place(root, "vmlinux", file)
    return _free_place(root, binary.path.lstrip("/"), file, by_id)


def _free_place(root: str, place: str, file: str | bytes, otherwise: str | None = None) -> str:
    """Another recording may depend on what is there, so a different file is never replaced."""
    path = os.path.join(root, place)
    is_plain = ".." not in place.split("/") and _is_inside(root, path)
    if is_plain and (not os.path.lexists(path) or _is_copy(path, file)):
        return place
    if otherwise:
        return otherwise
    reason = "has another file there" if is_plain else "doesn't contain that path"
    raise UsageError(
        f"cannot archive /{place}: {root} {reason}, and the recording has no build id to file it "
        "under; choose an empty folder"
    )


def _is_copy(path: str, file: str | bytes) -> bool:
    if isinstance(file, str):
        return filecmp.cmp(file, path, shallow=False)
    with open(path, "rb") as stream:
        return stream.read(len(file) + 1) == file


def _is_inside(root: str, path: str) -> bool:
    return os.path.realpath(path).startswith(os.path.join(root, ""))


def _copy(file: str | bytes, root: str, place: str, private: bool = False) -> str:
    path = os.path.join(root, place)
    if not _is_inside(root, path):
        raise UsageError(f"cannot write {path}: a symbolic link leads out of {root}")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if isinstance(file, bytes):
        write_file(path, file)
        return path
    # The copy is open to no one whom the original shuts out.
    mode = 0o600 if private else os.stat(file).st_mode & 0o755
    with replacing(path) as name:
        os.close(os.open(name, os.O_CREAT | os.O_WRONLY, mode | 0o200))
        shutil.copyfile(file, name)
    return path
