"""The group of all commands, and how their errors end the process."""

import importlib
import signal
from typing import Any

import click

from egvec.errors import InputError, ToolError
from egvec.process import interruptible, take_over

# Each is defined in the module of its name.
_COMMANDS = "bisect calibrate cc cost explain explore iree measure opt prove rules summary targets triton verify"


class _Failure(click.ClickException):
    exit_code = 2


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS.split()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For an unknown name all are loaded, so that click can suggest the nearest.
        for name in [cmd_name] if cmd_name in _COMMANDS.split() else _COMMANDS.split():
            self.add_command(getattr(importlib.import_module(f"{__package__}.{name}"), name))
        return super().get_command(ctx, cmd_name)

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


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="egvec")
def egvec() -> None:
    """Find cheaper forms of vector code, in MLIR, LLVM IR or PTX, and prove them."""
