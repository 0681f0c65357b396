"""What the servers serve and the clients send. Only sizes reach the trace, so the bytes are random."""

import string
from dataclasses import dataclass
from pathlib import Path
from random import Random

PAGES, VIDEOS, FILES, FOLDERS = 80, 40, 60, 30
VIDEO_SEGMENTS = 4


@dataclass(frozen=True)
class Content:
    """Paths from the web root."""

    pages: list[list[str]]  # a page, then its assets
    videos: list[list[str]]  # a playlist, then what it lists
    files: list[str]
    folders: list[str]


def word(random: Random, shortest: int = 3, longest: int = 12) -> str:
    return "".join(random.choices(string.ascii_lowercase, k=random.randint(shortest, longest)))


def write(root: Path, random: Random) -> Content:
    def name(suffix: str = "") -> str:
        return "/".join(word(random, 4) for _ in range(random.randint(2, 4))) + suffix

    def save(path: str, typical_size: int, spread: float, text: str = "") -> str:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        size = round(typical_size * random.lognormvariate(0, spread))
        (root / path).write_bytes(text.encode() + random.randbytes(size).hex()[:size].encode())
        return path

    def page() -> list[str]:
        assets = [save(name(".png"), 3_000, 1.2) for _ in range(random.randint(2, 12))]
        links = "".join(f'<img src="/{asset}">' for asset in assets)
        return [save(name(".html"), 5_000, 0.9, f"<!doctype html><html><body>{links}"), *assets]

    def video() -> list[str]:
        folder, size = name(), random.choice((25_000, 50_000, 100_000))
        parts = [save(f"{folder}/init.mp4", 800, 0.15)]
        parts += [save(f"{folder}/{number}.m4s", size, 0.3) for number in range(VIDEO_SEGMENTS)]
        listed = "".join(f"#EXTINF:0.5,\n/{part}\n" for part in parts[1:])
        return [save(f"{folder}/index.m3u8", 100, 0.8, f'#EXTM3U\n#EXT-X-MAP:URI="/{parts[0]}"\n{listed}#'), *parts]

    def folder() -> str:
        path = name()
        for _ in range(random.randint(2, 6)):
            save(f"{path}/{word(random, 6)}.dat", 90_000, 0.4)
        return path

    return Content(
        pages=[page() for _ in range(PAGES)],
        videos=[video() for _ in range(VIDEOS)],
        files=[save(name(".tar.xz"), 300_000, 0.4) for _ in range(FILES)],
        folders=[folder() for _ in range(FOLDERS)],
    )
