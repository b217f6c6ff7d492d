"""Meshes in the formats that MuJoCo cannot read."""

from pathlib import Path

import mujoco

from lope.base.errors import LopeError

# A binary STL is a header, of a title and the number of faces, and then the faces.
STL_TITLE_BYTES, STL_HEADER_BYTES, STL_FACE_BYTES = 80, 84, 50
MOST_STL_FACES = 200_000  # MuJoCo's limit


def embed_foreign_meshes(spec: mujoco.MjSpec) -> None:
    """Put their vertices and faces in the spec, where a run's archive keeps them too."""
    for mesh in spec.meshes:
        name = Path(mesh.file).name if spec.strippath else mesh.file
        file = Path(spec.modelfiledir, mesh.compiler.meshdir, name)
        if file.is_file() and not mesh.content_type and not _mujoco_reads(file):
            _embed(mesh, file)


def is_empty_stl(file: Path) -> bool:
    """A title alone, or a header that counts no faces."""
    is_short = STL_TITLE_BYTES <= file.stat().st_size <= STL_HEADER_BYTES
    is_stl = file.suffix.lower() == ".stl"
    return is_stl and is_short and not any(file.read_bytes()[STL_TITLE_BYTES:])


def _mujoco_reads(file: Path) -> bool:
    if file.suffix.lower() != ".stl":
        return file.suffix.lower() in (".obj", ".msh")
    with file.open("rb") as stream:
        faces = int.from_bytes(stream.read(STL_HEADER_BYTES)[STL_TITLE_BYTES:], "little")
    is_binary = file.stat().st_size == STL_HEADER_BYTES + STL_FACE_BYTES * faces
    return is_binary and faces <= MOST_STL_FACES


def _embed(mesh: mujoco.MjsMesh, file: Path) -> None:
    import trimesh  # Slow to import, and seldom needed.

    try:
        scene = trimesh.load_scene(file, skip_materials=True)
    except Exception as error:  # Each format's reader fails in its own way.
        reason = " ".join(str(error).split())
        raise LopeError(f"cannot read the mesh {file}: {reason}; save it as STL or OBJ") from None
    parts = [part for part in scene.dump() if isinstance(part, trimesh.Trimesh) and len(part.faces)]
    if not parts:
        raise LopeError(f"the mesh {file} has no faces, or is damaged; export it again")
    metres = trimesh.units.unit_conversion(scene.units or "meters", "meters")
    vertices, faces = trimesh.util.append_faces(
        [part.vertices for part in parts], [part.faces for part in parts]
    )
    mesh.file, mesh.uservert, mesh.userface = "", metres * vertices.ravel(), faces.ravel()
