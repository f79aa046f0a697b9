"""An option type that answers a wrong value with the nearest valid one."""

from typing import Any

import click

from lwcgen.errors import unknown_choice


class NearestChoice(click.Choice[str]):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if str(value).lower() not in self.choices:
            kind = f"{param.opts[-1]} value" if param else "value"
            raise unknown_choice(kind, str(value), self.choices)
        return str(value).lower()
