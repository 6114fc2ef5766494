"""check_layers.py [REPOSITORY]: fails on an include that points up, or that closes a cycle.

A directory of libgcache may include itself, the public headers, and the layers that it uses
directly or indirectly, as its CMakeLists.txt names them. cli may include all of them.
"""

import graphlib
import re
import sys
from pathlib import Path


def layers_below(library: Path, layer: str) -> set[str]:
    cmake = library / layer / "CMakeLists.txt"
    uses = re.search(r"gcache_layer\(USES ([a-z ]+)", cmake.read_text()) if cmake.exists() else None
    direct = set(uses[1].split()) if uses else set()
    return direct.union(*(layers_below(library, lower) for lower in direct))


def problems_in(repository: Path) -> list[str]:
    library, cli = repository / "libgcache", repository / "cli"
    problems = []
    # A header and the source of the same name count as one module.
    modules: dict[Path, set[Path]] = {}
    for source in sorted([*library.rglob("*.[ch]pp"), *cli.rglob("*.[ch]pp")]):
        layer = source.relative_to(library).parts[0] if library in source.parents else "cli"
        allowed = {layer, "include", *layers_below(library, layer)}
        for name in re.findall(r'^#\s*include\s*["<](.+?)[">]', source.read_text(), re.MULTILINE):
            places = [source.parent, library, library / "include", cli]
            header = next((p.resolve() for at in places if (p := at / name).is_file()), None)
            if header is None:
                continue
            target = header.relative_to(library).parts[0] if library in header.parents else "cli"
            if layer != "cli" and target not in allowed:
                shown = source.relative_to(repository)
                problems.append(f"{shown} includes {name}, but {target} is not below {layer}")
            user, used = (path.relative_to(repository).with_suffix("") for path in (source, header))
            modules.setdefault(user, set()).update({used} - {user})
    try:
        graphlib.TopologicalSorter(modules).prepare()
    except graphlib.CycleError as cycle:
        problems.append("these include each other: " + ", ".join(map(str, cycle.args[1][1:])))
    return problems


if __name__ == "__main__":
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1]
    sys.exit("\n".join(problems_in(root.resolve())) or 0)
