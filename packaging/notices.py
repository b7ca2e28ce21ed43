#!/usr/bin/env python3
"""Prints the licences of the crates that are compiled into chatdex on this machine."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
LICENCE_FILES = ("LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE")


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], cwd=PROJECT, text=True)


def main() -> None:
    tree = cargo("tree", "--edges", "normal,no-proc-macro", "--prefix", "none")
    linked = {" ".join(line.split()[:2]) for line in tree.splitlines()[1:]}
    metadata = cargo("metadata", "--format-version", "1", "--filter-platform", "host-tuple")
    users_of_text: defaultdict[str, set[str]] = defaultdict(set)
    print("chatdex includes these crates. The licence texts that they come with follow.\n")
    for crate in json.loads(metadata)["packages"]:
        name = f"{crate['name']} v{crate['version']}"
        if name not in linked:
            continue
        print(f"{name}: {crate['license']}", crate["repository"] or "")
        # Bundled C libraries keep theirs in subfolders.
        for file in sorted(Path(crate["manifest_path"]).parent.rglob("*")):
            if file.name.upper().startswith(LICENCE_FILES) and file.is_file():
                users_of_text[file.read_text("utf-8", "replace").strip()].add(name)
    for text, users in users_of_text.items():
        print("", "=" * 80, ", ".join(sorted(users)), "", text, sep="\n")


if __name__ == "__main__":
    main()
