"""`%%ebm`, which runs a notebook's cell as a spec."""

import argparse
import shlex
from typing import Any, NoReturn

from ._errors import Error
from ._program import compile
from ._results import Results


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        from IPython.core.error import UsageError

        raise UsageError(message)


def new_parser() -> Parser:
    parser = Parser(prog="%%ebm", description="Runs the cell as a spec.", add_help=False)
    commands = ["simulate", "train", "exact", "verify", "explain"]
    parser.add_argument("command", nargs="?", choices=commands, default="simulate")
    parser.add_argument("--data", action="append", default=[], metavar="NAME", help="give the spec this variable")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="override a `param`")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the seed of every random choice")
    parser.add_argument("--temperature", type=float, default=1, metavar="T", help="that of `exact`")
    parser.add_argument("--into", metavar="NAME", help="keep the results in this variable")
    return parser


def load_ipython_extension(shell: Any) -> None:
    parser = new_parser()

    def ebm(line: str, cell: str) -> Results:
        flags = parser.parse_args(shlex.split(line))
        for name in set(flags.data) - set(shell.user_ns):
            parser.error(f"--data names `{name}`, and there is no such variable")
        data = {name: shell.user_ns[name] for name in flags.data}
        params = dict(setting.partition("=")[::2] for setting in flags.set)
        try:
            # The cell's first line is that of `%%ebm`.
            program = compile(f"\n{cell}", data=data, params=params, seed=flags.seed)
            run = getattr(program, flags.command)
            results: Results = run(flags.temperature) if flags.command == "exact" else run()
        except Error as error:
            parser.error(f"\n{error}")
        if flags.into:
            shell.user_ns[flags.into] = results
        return results

    ebm.__doc__ = parser.format_help()
    shell.register_magic_function(ebm, "cell")
