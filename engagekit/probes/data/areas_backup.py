"""Keeping a copy of the areas of interest in the study's backup."""

from engagekit.core.folder import AREAS
from engagekit.probes.data.backup import copy_file
from engagekit.probes.data.drives import label_of, read_backup_list
from engagekit.probes.study.model import Study


def back_up_areas(study: Study) -> None:
    """Only into a backup that the study's sessions went to. One that is not connected catches up later."""
    if study.backup_folder is None or not (study.folder / AREAS).is_file():
        return
    copy, listed = study.backup_folder / study.folder.name, read_backup_list(study.folder)
    is_original = listed.home == str(study.folder.resolve())  # a copy of the study has the same list
    if is_original and label_of(copy) in {drive.id for drive in listed.drives if drive.id}:
        copy_file(study.folder / AREAS, copy / AREAS)
