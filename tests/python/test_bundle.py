"""The MCPB bundle, unpacked and started as Claude Desktop would."""

import json
import socket
import tomllib
from pathlib import Path
from zipfile import ZipFile

import anyio
import pytest
from mcp import Client, StdioServerParameters
from stand_in import BEAR, BINARY, PROJECT, call, environment, search, wait_until_indexed


@pytest.mark.anyio
async def test_a_bundle_with_the_model_needs_no_network(home: Path, tmp_path: Path) -> None:
    bundle, folder = tmp_path / "chatdex.mcpb", tmp_path / "Claude Extensions"
    await anyio.run_process([PROJECT / "packaging/bundle", BINARY, bundle, "--with-model"])
    # This drops the files' modes, as Claude Desktop does.
    with ZipFile(bundle) as archive:
        archive.extractall(folder)
    manifest = json.loads((folder / "manifest.json").read_text())
    package = tomllib.loads((PROJECT / "Cargo.toml").read_text())["package"]
    assert manifest["version"] == package["version"]
    assert "K.Kosako" in (folder / "THIRD-PARTY.txt").read_text(), "Oniguruma's notice is missing"

    launch = json.dumps(manifest["server"]["mcp_config"]).replace("${__dirname}", str(folder))
    for name, field in manifest["user_config"].items():
        launch = launch.replace(f"${{user_config.{name}}}", str(field["default"]).lower())
    server = StdioServerParameters(**json.loads(launch))

    # A port that is ours and does not listen refuses every download.
    with socket.socket() as hub:
        hub.bind(("127.0.0.1", 0))
        offline = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}"}
        server.env = environment(home) | offline | (server.env or {})
        async with Client(server) as client:
            await wait_until_indexed(client)
            assert (await search(client, "semantic", "wild animal"))[0] == BEAR
            assert not any((await call(client, "diagnostics"))["gates"].values())
