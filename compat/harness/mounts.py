"""Builds a scenario's backend for Deep Agents, and reads its files back."""

import base64
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from deepagents.backends import CompositeBackend, FilesystemBackend, LocalShellBackend, StateBackend, StoreBackend
from deepagents.backends.protocol import (
    BackendProtocol,
    DeleteResult,
    EditResult,
    ExecuteResponse,
    FileDownloadResponse,
    FileUploadResponse,
    GlobResult,
    GrepResult,
    LsResult,
    ReadResult,
    SandboxBackendProtocol,
    WriteResult,
)
from deepagents.backends.sandbox import BaseSandbox
from langgraph.store.memory import InMemoryStore

Json = dict[str, Any]

NAMESPACE = ("files",)
# Commands find only these. Deep Agents would search with ripgrep where it is installed.
PROGRAMS = ("cat", "grep", "head", "rm", "seq", "sleep")


def link_programs(folder: Path, search_path: str) -> None:
    (folder / "python3").symlink_to(Path(sys.executable).resolve())
    for name in PROGRAMS:
        found = shutil.which(name, path=search_path)
        if found is None:
            raise FileNotFoundError(f"the scenarios need the program {name}")
        (folder / name).symlink_to(found)


class Folder(BaseSandbox):
    """A sandbox that is a folder of this machine. Its paths are the machine's."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @property
    def id(self) -> str:
        return "folder"

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        done = subprocess.run(command, shell=True, cwd=self.root, capture_output=True, timeout=timeout, check=False)
        return ExecuteResponse(output=(done.stdout + done.stderr).decode(), exit_code=done.returncode)

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [self.upload(path, data) for path, data in files]

    def upload(self, path: str, data: bytes) -> FileUploadResponse:
        try:
            Path(path).write_bytes(data)
        except IsADirectoryError:
            return FileUploadResponse(path=path, error="is_directory")
        return FileUploadResponse(path=path)

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return [
            FileDownloadResponse(path=path, content=Path(path).read_bytes())
            if Path(path).is_file()
            else FileDownloadResponse(path=path, error="file_not_found")
            for path in paths
        ]


class Rooted(SandboxBackendProtocol):
    """Shows a Folder's root as "/", so that no file tool reaches the rest of the machine."""

    def __init__(self, root: Path) -> None:
        self.root, self.folder = str(root), Folder(root)

    def host(self, path: str | None) -> str:
        return self.root + (path or "").rstrip("/")

    def shown(self, found: list[Any] | None) -> Any:
        return [{**entry, "path": entry["path"].removeprefix(self.root)} for entry in found or []]

    @property
    def id(self) -> str:
        return self.folder.id

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        return self.folder.execute(command, timeout=timeout)

    def ls(self, path: str) -> LsResult:
        result = self.folder.ls(self.host(path))
        return replace(result, entries=self.shown(result.entries))

    def read(self, file_path: str, offset: int = 0, limit: int = 2000) -> ReadResult:
        return self.folder.read(self.host(file_path), offset, limit)

    def write(self, file_path: str, content: str) -> WriteResult:
        return self.folder.write(self.host(file_path), content)

    def edit(self, file_path: str, old_string: str, new_string: str, replace_all: bool = False) -> EditResult:
        return self.folder.edit(self.host(file_path), old_string, new_string, replace_all)

    def delete(self, file_path: str) -> DeleteResult:
        return self.folder.delete(self.host(file_path))

    def glob(self, pattern: str, path: str | None = None) -> GlobResult:
        result = self.folder.glob(pattern, self.host(path))
        return replace(result, matches=self.shown(result.matches))

    def grep(
        self, pattern: str, path: str | None = None, glob: str | None = None, *, max_count: int | None = None
    ) -> GrepResult:
        result = self.folder.grep(pattern, self.host(path), glob, max_count=max_count)
        return replace(result, matches=self.shown(result.matches))

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return self.folder.upload_files([(self.host(path), data) for path, data in files])

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        found = self.folder.download_files([self.host(path) for path in paths])
        return [replace(file, path=path) for path, file in zip(paths, found, strict=True)]


def file_data(encoded: str) -> Json:
    times = dict.fromkeys(("created_at", "modified_at"), "2020-01-01T00:00:00+00:00")
    try:
        return {"content": base64.b64decode(encoded).decode(), "encoding": "utf-8", **times}
    except UnicodeDecodeError:
        return {"content": encoded, "encoding": "base64", **times}


def in_base64(file: Json) -> str:
    content: str = file["content"]
    return content if file["encoding"] == "base64" else base64.b64encode(content.encode()).decode()


class Mounts:
    """The places of one scenario. It has at most one each in the state, the store and on disk."""

    def __init__(self, mounts: list[Json], root: Path, programs: Path) -> None:
        self.root, self.programs, self.store = root, programs, InMemoryStore()
        self.initial: Json = {}
        routes = {mount["prefix"]: self.open(mount) for mount in mounts}
        default = routes.pop("/")
        self.backend: BackendProtocol = CompositeBackend(default, routes) if routes else default

    def open(self, mount: Json) -> BackendProtocol:
        files: dict[str, str] = mount["files"]
        if mount["kind"] == "state":
            self.initial = {path: file_data(data) for path, data in files.items()}
            return StateBackend()
        if mount["kind"] == "store":
            for path, data in files.items():
                self.store.put(NAMESPACE, path, file_data(data))
            return StoreBackend(namespace=lambda _: NAMESPACE)
        for path, data in files.items():
            target = self.root / path.lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(base64.b64decode(data))
        if mount["kind"] == "shell":
            return LocalShellBackend(self.root, env={"PATH": str(self.programs)})
        return Rooted(self.root) if mount["kind"] == "sandbox" else FilesystemBackend(self.root)

    def files(self, state: Json) -> dict[str, str]:
        found = {f"state:{path}": in_base64(file) for path, file in state.get("files", {}).items()}
        found |= {f"store:{item.key}": in_base64(item.value) for item in self.store.search(NAMESPACE, limit=1000)}
        for path in self.root.rglob("*"):
            if path.is_file():
                found[f"disk:/{path.relative_to(self.root)}"] = base64.b64encode(path.read_bytes()).decode()
        return found
