"""The command line, one small file a command. Each imports what is heavy only when it runs."""

import importlib
import pkgutil
import signal
from typing import Any

import click

from egvec.errors import InputError, ToolError
from egvec.process import interruptible, take_over

# Each module here defines the command of its own name.
_MODULES = [module.name for module in pkgutil.iter_modules(__path__) if module.name != "common"]
_COMMANDS = [getattr(importlib.import_module(f"{__name__}.{name}"), name) for name in _MODULES]


class _Failure(click.ClickException):
    exit_code = 2


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        take_over()
        try:
            with interruptible():
                return super().invoke(ctx)
        except (InputError, ToolError) as error:
            raise _Failure(str(error)) from None
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(128 + signal.SIGINT)
        except BrokenPipeError:  # click leaves quietly.
            raise
        except OSError as error:
            raise _Failure(f"{error.filename or 'output'}: {error.strerror}") from None


@click.group(cls=_Group, commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="egvec")
def main() -> None:
    """Find cheaper forms of vector code, in MLIR or LLVM IR, and prove them."""
