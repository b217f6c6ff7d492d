<?xml version="1.0"?>
<!-- plain.urdf with hips of 30 N m, and knees with no effort or velocity. Release 0.1.0 made this run from it. -->
<robot name="plain">
  <link name="trunk"><inertial><mass value="2"/><inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial><collision><geometry><box size="0.36 0.16 0.06"/></geometry></collision></link>
  <link name="fl_thigh"><inertial><origin xyz="0 0 -0.06"/><mass value="0.2"/><inertia ixx="0.0008" iyy="0.0008" izz="0.0008" ixy="0" ixz="0" iyz="0"/></inertial><collision><origin xyz="0 0 -0.06"/><geometry><box size="0.03 0.03 0.12"/></geometry></collision></link>
  <link name="fl_shin"><inertial><origin xyz="0 0 -0.12"/><mass value="0.1"/><inertia ixx="0.0004" iyy="0.0004" izz="0.0004" ixy="0" ixz="0" iyz="0"/></inertial><collision><origin xyz="0 0 -0.12"/><geometry><sphere radius="0.02"/></geometry></collision></link>
  <joint name="fl_hip" type="revolute"><parent link="trunk"/><child link="fl_thigh"/><origin xyz="0.15 0.1 0"/><axis xyz="0 1 0"/><limit lower="-1.2" upper="1.2" effort="30" velocity="20"/></joint>
  <joint name="fl_knee" type="revolute"><parent link="fl_thigh"/><child link="fl_shin"/><origin xyz="0 0 -0.12"/><axis xyz="0 1 0"/><limit lower="-2" upper="2" effort="0" velocity="0"/></joint>
  <link name="fr_thigh"><inertial><origin xyz="0 0 -0.06"/><mass value="0.2"/><inertia ixx="0.0008" iyy="0.0008" izz="0.0008" ixy="0" ixz="0" iyz="0"/></inertial><collision><origin xyz="0 0 -0.06"/><geometry><box size="0.03 0.03 0.12"/></geometry></collision></link>
  <link name="fr_shin"><inertial><origin xyz="0 0 -0.12"/><mass value="0.1"/><inertia ixx="0.0004" iyy="0.0004" izz="0.0004" ixy="0" ixz="0" iyz="0"/></inertial><collision><origin xyz="0 0 -0.12"/><geometry><sphere radius="0.02"/></geometry></collision></link>
  <joint name="fr_hip" type="revolute"><parent link="trunk"/><child link="fr_thigh"/><origin xyz="0.15 -0.1 0"/><axis xyz="0 1 0"/><limit lower="-1.2" upper="1.2" effort="30" velocity="20"/></joint>
  <joint name="fr_knee" type="revolute"><parent link="fr_thigh"/><child link="fr_shin"/><origin xyz="0 0 -0.12"/><axis xyz="0 1 0"/><limit lower="-2" upper="2" effort="0" velocity="0"/></joint>
  <link name="rl_thigh"><inertial><origin xyz="0 0 -0.06"/><mass value="0.2"/><inertia ixx="0.0008" iyy="0.0008" izz="0.0008" ixy="0" ixz="0" iyz="0"/></inertial><collision><origin xyz="0 0 -0.06"/><geometry><box size="0.03 0.03 0.12"/></geometry></collision></link>
  <link name="rl_shin"><inertial><origin xyz="0 0 -0.12"/><mass value="0.1"/><inertia ixx="0.0004" iyy="0.0004" izz="0.0004" ixy="0" ixz="0" iyz="0"/></inertial><collision><origin xyz="0 0 -0.12"/><geometry><sphere radius="0.02"/></geometry></collision></link>
  <joint name="rl_hip" type="revolute"><parent link="trunk"/><child link="rl_thigh"/><origin xyz="-0.15 0.1 0"/><axis xyz="0 1 0"/><limit lower="-1.2" upper="1.2" effort="30" velocity="20"/></joint>
  <joint name="rl_knee" type="revolute"><parent link="rl_thigh"/><child link="rl_shin"/><origin xyz="0 0 -0.12"/><axis xyz="0 1 0"/><limit lower="-2" upper="2" effort="0" velocity="0"/></joint>
  <link name="rr_thigh"><inertial><origin xyz="0 0 -0.06"/><mass value="0.2"/><inertia ixx="0.0008" iyy="0.0008" izz="0.0008" ixy="0" ixz="0" iyz="0"/></inertial><collision><origin xyz="0 0 -0.06"/><geometry><box size="0.03 0.03 0.12"/></geometry></collision></link>
  <link name="rr_shin"><inertial><origin xyz="0 0 -0.12"/><mass value="0.1"/><inertia ixx="0.0004" iyy="0.0004" izz="0.0004" ixy="0" ixz="0" iyz="0"/></inertial><collision><origin xyz="0 0 -0.12"/><geometry><sphere radius="0.02"/></geometry></collision></link>
  <joint name="rr_hip" type="revolute"><parent link="trunk"/><child link="rr_thigh"/><origin xyz="-0.15 -0.1 0"/><axis xyz="0 1 0"/><limit lower="-1.2" upper="1.2" effort="30" velocity="20"/></joint>
  <joint name="rr_knee" type="revolute"><parent link="rr_thigh"/><child link="rr_shin"/><origin xyz="0 0 -0.12"/><axis xyz="0 1 0"/><limit lower="-2" upper="2" effort="0" velocity="0"/></joint>
</robot>
