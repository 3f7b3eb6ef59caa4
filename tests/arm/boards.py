"""What the tests of the ARM builds share. scripts/cross runs them, with the static program under QEMU."""

from unittest import mock

import harness

ARCH = harness.EMULATED
STATIC = harness.SOURCE / f"build-{ARCH}/stipple"
DYNAMIC = harness.SOURCE / f"build-{ARCH}-dynamic"


def on_the_pc():
    """Within this, a test's commands go to the PC's own build."""
    return mock.patch.object(harness, "PROGRAM", str(harness.BUILD / "stipple"))
