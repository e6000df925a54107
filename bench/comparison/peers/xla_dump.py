"""Finds out from XLA's dump of a compiled program who drives its loop."""

from pathlib import Path


def loop_is_on_device(folder: Path) -> bool:
    """XLA lists its runtime's steps, indenting those that another holds. The host drives a loop that none holds."""
    # The second file is written only if a pass changed the first, as forming a command buffer does.
    dumps = [*folder.glob("*thunk_sequence_after_thunk_passes.txt"), *folder.glob("*thunk_sequence.txt")]
    outermost = [line for line in dumps[0].read_text().splitlines() if not line[:1].isspace()] if dumps else []
    if any("kWhile" in line for line in outermost):
        return False
    if any("kCommandBuffer" in line for line in outermost):
        return True
    raise RuntimeError("XLA's dump does not show whether the loop is in a command buffer")
