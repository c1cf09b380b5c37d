from cperf.cli import main
from support import binutils
from support.sql import duckdb
from support.tools import REPOSITORY, build
from support.writer import Recording

HOSTNAME = 3


def test_the_query_finds_what_differs_between_builds(tmp_path, monkeypatch, three_to_one):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "recordings").mkdir()
    old, new = three_to_one, build(tmp_path / "three_to_one", "three_to_one.c", "-O0")
    for host, program, heavy, light in ("a", old, 6, 2), ("b", old, 9, 3), ("c", new, 2, 3):
        made, at = Recording().map_binary(program), binutils.symbols(program)
        made.features[HOSTNAME] = made.string(host)
        made.sample(at["heavy"], count=heavy).sample(at["light"], count=light)
        made.write(tmp_path / "recordings" / f"{host}.data")
    assert main(["export", "recordings/", "-o", "fleet.parquet"]) == 0
    rows = duckdb((REPOSITORY / "examples" / "fleet.sql").read_text())
    old, new = map(binutils.build_id, (old, new))
    assert [row[2:] for row in rows] == [
        ("heavy", old, 2, 15, 75, 35),
        ("heavy", new, 1, 2, 40, 35),
        ("light", new, 1, 3, 60, 35),
        ("light", old, 2, 5, 25, 35),
    ]
