"""Imports a project in the build, and says why if it needs what a plugin lacks."""

import ast
import sys
from collections.abc import Iterator
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from traceback import walk_tb
from types import ModuleType

from . import _randomness, _unsupported
from ._host import BuildError

NATIVE_SUFFIXES = (".so", ".pyd", ".dylib")


def import_project(name: str) -> ModuleType:
    """Nothing is refused beforehand, since a package such as PyYAML does without its native code when it must."""
    _unsupported.forbid_sockets()
    with _randomness.refusing_secrets(_folder_of(name)):
        try:
            module = import_module(name)
        except Exception as error:
            _refuse_native_code(error, _place_in_project(error, _folder_of(name)))
            raise
        _import_ahead(_folder_of(name))
    return module


def _folder_of(name: str) -> Path:
    folders = (Path(entry) for entry in sys.path)
    return next((folder for folder in folders if (folder / f"{name}.py").exists()), Path())


def _place_in_project(error: BaseException, project: Path) -> str:
    """The project's last line on the way to an error."""
    lines = [(Path(frame.f_code.co_filename), line) for frame, line in walk_tb(error.__traceback__)]
    places = [f"{file.relative_to(project)}:{line}" for file, line in lines if file.is_relative_to(project)]
    return places[-1] if places else "plugin.py"


def _import_ahead(project: Path) -> None:
    """Imports what the project's functions import, since no file can be read by the time that they run."""
    seen: set[str] = set()
    while unseen := sorted(sys.modules.keys() - seen):
        seen.update(unseen)
        for name in unseen:
            module = sys.modules.get(name)
            file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
            if module and file.suffix == ".py" and file.is_relative_to(project):
                source = ast.parse(file.read_bytes())
                _unsupported.check(source, str(file.relative_to(project)))
                for statement, is_guarded in _imports_in_functions(source):
                    place = f"{file.relative_to(project)}:{statement.lineno}"
                    _try_import(statement, module.__package__, None if is_guarded else place)


def _imports_in_functions(
    node: ast.AST, *, in_function: bool = False, is_guarded: bool = False
) -> Iterator[tuple[ast.Import | ast.ImportFrom, bool]]:
    if in_function and isinstance(node, ast.Import | ast.ImportFrom):
        yield node, is_guarded
    in_function = in_function or isinstance(node, ast.FunctionDef)
    is_guarded = is_guarded or isinstance(node, ast.Try)
    for child in ast.iter_child_nodes(node):
        yield from _imports_in_functions(child, in_function=in_function, is_guarded=is_guarded)


def _try_import(statement: ast.Import | ast.ImportFrom, package: str | None, place: str | None) -> None:
    """Any other failure is left to the function, which may never run."""
    names = [alias.name for alias in statement.names]
    try:
        if isinstance(statement, ast.ImportFrom):
            __import__(resolve_name("." * statement.level + (statement.module or ""), package), fromlist=names)
        else:
            for name in names:
                import_module(name)
    except BuildError:
        raise
    except Exception as error:
        if place:
            _refuse_native_code(error, place)


def _refuse_native_code(error: BaseException, place: str) -> None:
    for module in _missing_modules(error):
        if file := _native_file(module):
            raise BuildError(
                f"{place}: error: the package {_package_of(*file)} needs native code ({file[1].name}), "
                "which cannot run in a plugin\n"
                "  Use a package that is pure Python, whose wheel's name ends in `-none-any.whl`."
            ) from None
    if isinstance(error, ModuleNotFoundError) and error.name in sys.stdlib_module_names:
        raise BuildError(
            f"{place}: error: {_importer(error)} needs the standard library's `{error.name}`, "
            "which a plugin's Python lacks\n"
            "  Do without it. For HTTP and TLS, use `oarlock.http`."
        ) from None


def _missing_modules(error: BaseException | None) -> Iterator[str]:
    """Packages often wrap the first error in one of their own. A folder of stubs can pass for an empty module."""
    while error:
        if isinstance(error, ImportError) and error.name:
            yield error.name
            if member := getattr(error, "name_from", None):
                yield f"{error.name}.{member}"
        if isinstance(error, AttributeError) and isinstance(error.obj, ModuleType):
            yield error.obj.__name__
        error = error.__cause__ or error.__context__


def _native_file(module: str) -> tuple[Path, Path] | None:
    """The folder of packages, and the file in it, if a module exists only as native code."""
    *packages, name = module.split(".")
    for root in map(Path, sys.path):
        files = list(root.joinpath(*packages).glob(f"{name}.*"))
        native = [file for file in files if file.suffix in NATIVE_SUFFIXES]
        if native and not any(file.suffix == ".py" for file in files):
            return root, native[0].relative_to(root)
    return None


def _package_of(root: Path, file: Path) -> str:
    """The name that pip knows it by, which may differ from the one that is imported."""
    for record in root.glob("*.dist-info/RECORD"):
        if f"{file.as_posix()},".encode() in record.read_bytes():
            return record.parent.name.partition("-")[0]
    return file.parts[0].partition(".")[0]


def _importer(error: BaseException) -> str:
    """The last package on the way to an error that is not part of the standard library."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__)]
    packages = [module.partition(".")[0] for module in modules]
    others = [package for package in packages if package not in {*sys.stdlib_module_names, "oarlock"}]
    return f"`{others[-1]}`" if others else "this import"
