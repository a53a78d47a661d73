"""Puts the built site into the wheel."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SiteHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        site = Path(self.root).parent / "dist"
        if not any(site.glob("release-*/js/portable.js")):
            raise SystemExit(
                "stepfold's site is not built yet. In the top folder of the checkout, run `cargo xtask build`, "
                "and then `pip install ./python` again."
            )
        build_data["force_include"][str(site)] = "stepfold/site"
