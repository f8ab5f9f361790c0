"""Horiba LabRAM, through a script in LabSpec 6 or its TCP link."""
