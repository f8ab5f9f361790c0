"""Small files in each format, written from known values."""

from acquisition.items import join_frames


def whole(file):
    return join_frames([frames for stored in file.scans for frames in stored.blocks()])
