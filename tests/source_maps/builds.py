"""A small TypeScript project, and its builds by esbuild."""

import shutil
import subprocess
from pathlib import Path

from tests.support.npm import node_modules

_PACKAGES = Path(__file__).parents[1] / "node/apps/web/package.json"  # tsx brings esbuild

CART_FRAMES = [
    ("src/cart.ts", 11, "Cart.total", "return this.items.reduce((sum, item) => sum + priceOf(item), label.length);"),
    (
        "src/cart.ts",
        11,
        "Cart.total.<anonymous>",
        "return this.items.reduce((sum, item) => sum + priceOf(item), label.length);",
    ),
    ("src/cart.ts", 16, "priceOf", "return item.offer!.price;"),
]


def copy_shop(target):
    shutil.copytree(Path(__file__).with_name("shop"), target, dirs_exist_ok=True)
    (target / "node_modules").symlink_to(node_modules(_PACKAGES))
    return target


def build(folder, entry, output, *options):
    command = [folder / "node_modules/.bin/esbuild", entry, "--bundle", f"--outfile={output}", "--log-level=error"]
    subprocess.run([*command, *options], cwd=folder, check=True)
    return folder / output


def own(frames):
    return [(one["file"], one["line"], one.get("function"), one.get("source")) for one in frames if one["in_app"]]
