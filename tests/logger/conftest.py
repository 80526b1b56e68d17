from tests.firmware.fixtures import bench, compile_for, new_rig, rig  # noqa: F401
