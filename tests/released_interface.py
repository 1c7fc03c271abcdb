"""Lists what users may rely on, one fact a line. cases/released/interface.txt is what this prints of the release."""

import dataclasses
import inspect
import re
import typing

import click

from egvec import api
from egvec.cli.group import egvec as main
from egvec.driver.records import FunctionReport

# A Target shows only its name, and a rule only what its JSON does.
PRIVATE = re.compile(r"Target[.(]|RuleProofs\.rules\.(?:queries|rule\.(?!(?:name|file|line)$))")


def command_line(command, name):
    context = click.Context(command, **command.context_settings)
    required, arguments = [], [each for each in command.params if isinstance(each, click.Argument)]
    for parameter in command.get_params(context):
        is_option = isinstance(parameter, click.Option)
        several = "..." if parameter.multiple or parameter.nargs == -1 else ""
        if is_option:
            value = "" if parameter.is_flag else " VALUE"
            yield from (f"{name} {flag}{value}{several}" for flag in parameter.opts + parameter.secondary_opts)
        else:
            yield f"{name} argument {arguments.index(parameter)}{several}"
        if parameter.required:
            required.append(max(parameter.opts, key=len) if is_option else "argument")
    yield f"{name} requires {', '.join(required) or 'nothing'}"
    for own in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from command_line(command.get_command(context, own), f"{name} {own}")


def signature(function, name):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    yield f"{name}() requires {', '.join(each.name for each in parameters if each.default is each.empty) or 'nothing'}"
    for position, each in enumerate(parameters):
        yield f"{name}({each.name}=)"
        if each.kind != each.KEYWORD_ONLY:
            yield f"{name}({each.name}) at {position}"


def fields(annotation, path, names):
    """Records are known by their path from a public class, as their own names are private."""
    for argument in typing.get_args(annotation):
        yield from fields(argument, path, names)
    if dataclasses.is_dataclass(annotation) or hasattr(annotation, "_fields"):
        for field, type in typing.get_type_hints(annotation, localns=names).items():
            if not field.startswith("_") and not PRIVATE.match(f"{path}.{field}"):
                yield f"{path}.{field}"
                yield from fields(type, f"{path}.{field}", names)


def python_api():
    [verdict] = api.prove('(rewrite (andi i8 x x) x :name "mine")').rules
    # These are imported only where they are needed.
    names = {"RuleVerdict": type(verdict), "Target": api.Target, "FunctionReport": FunctionReport, "Session": object}
    for name in api.__all__:
        yield name
        member = getattr(api, name)
        if inspect.isfunction(member) or member is api.Resources:
            yield from signature(member, name)
        if dataclasses.is_dataclass(member):
            yield from fields(member, name, names)
            for own, value in inspect.getmembers(member):
                if not own.startswith("_") or own in ("__bool__", "_repr_html_"):
                    yield from signature(value, f"{name}.{own}") if inspect.isfunction(value) else [f"{name}.{own}"]


def interface():
    return {*command_line(main, "egvec"), *python_api()}


if __name__ == "__main__":
    print("\n".join(sorted(interface())))
