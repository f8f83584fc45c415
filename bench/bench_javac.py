"""Stacks at random moments of javac, as it compiles a part of the JDK."""
import tempfile
from pathlib import Path
from typing import Iterator

from measure import Row

from harness import java

STOPS = 2000


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        with java.javac_at_work(Path(folder), java.NEWEST) as jvm:
            stacks = java.stop_javac(jvm, STOPS)
    whole = sum(map(java.is_whole, stacks)) / STOPS
    yield Row(f"stack: {STOPS} random stops of javac", "whole stacks", "", f"{whole:.2%}",
              "at least 99%", whole >= 0.99)
    checked, wrong = java.wrong_calls(java.NEWEST, stacks)
    yield Row("stack: the different calls in those stacks", f"{checked} calls",
              "javap: the calls at each line", f"{len(wrong)} wrong", "none wrong", not wrong)
