<?xml version="1.0"?>
<!-- A small quadruped. As is usual in a URDF, its zero pose is outside its knees' limits. -->
<robot name="pup">
  <link name="base"/>
  <link name="trunk">
    <inertial><mass value="4"/><inertia ixx="0.012" iyy="0.05" izz="0.055" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><geometry><mesh filename="package://pup/meshes/not_shipped.dae"/></geometry></visual>
    <collision><geometry><box size="0.38 0.14 0.09"/></geometry></collision>
  </link>
  <joint name="mount" type="fixed"><parent link="base"/><child link="trunk"/></joint>

  <link name="front_left_shoulder">
    <inertial><origin xyz="0 0 0"/><mass value="0.3"/><inertia ixx="0.0002" iyy="0.0002" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.035"/></geometry></collision>
  </link>
  <link name="front_left_thigh">
    <inertial><origin xyz="0 0 -0.08"/><mass value="0.4"/><inertia ixx="0.001" iyy="0.001" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 -0.08"/><geometry><box size="0.03 0.025 0.16"/></geometry></collision>
  </link>
  <link name="front_left_shin">
    <inertial><origin xyz="0 0 -0.08"/><mass value="0.12"/><inertia ixx="0.0003" iyy="0.0003" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 -0.08"/><geometry><box size="0.015 0.015 0.16"/></geometry></collision>
  </link>
  <link name="front_left_paw">
    <inertial><origin xyz="0 0 0"/><mass value="0.03"/><inertia ixx="0.0002" iyy="0.0002" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.02"/></geometry></collision>
  </link>
  <joint name="front_left_splay" type="revolute">
    <parent link="trunk"/><child link="front_left_shoulder"/><origin xyz="0.17 0.09 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.6" upper="0.6" effort="12" velocity="20"/>
  </joint>
  <joint name="front_left_hip" type="revolute">
    <parent link="front_left_shoulder"/><child link="front_left_thigh"/><origin xyz="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-1" upper="2.5" effort="12" velocity="20"/>
  </joint>
  <joint name="front_left_knee" type="revolute">
    <parent link="front_left_thigh"/><child link="front_left_shin"/><origin xyz="0 0 -0.16"/>
    <axis xyz="0 1 0"/><limit lower="-2.5" upper="-0.5" effort="12" velocity="20"/>
  </joint>
  <joint name="front_left_ankle" type="fixed">
    <parent link="front_left_shin"/><child link="front_left_paw"/><origin xyz="0 0 -0.16"/>
  </joint>

  <link name="front_right_shoulder">
    <inertial><origin xyz="0 0 0"/><mass value="0.3"/><inertia ixx="0.0002" iyy="0.0002" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.035"/></geometry></collision>
  </link>
  <link name="front_right_thigh">
    <inertial><origin xyz="0 0 -0.08"/><mass value="0.4"/><inertia ixx="0.001" iyy="0.001" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 -0.08"/><geometry><box size="0.03 0.025 0.16"/></geometry></collision>
  </link>
  <link name="front_right_shin">
    <inertial><origin xyz="0 0 -0.08"/><mass value="0.12"/><inertia ixx="0.0003" iyy="0.0003" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 -0.08"/><geometry><box size="0.015 0.015 0.16"/></geometry></collision>
  </link>
  <link name="front_right_paw">
    <inertial><origin xyz="0 0 0"/><mass value="0.03"/><inertia ixx="0.0002" iyy="0.0002" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.02"/></geometry></collision>
  </link>
  <joint name="front_right_splay" type="revolute">
    <parent link="trunk"/><child link="front_right_shoulder"/><origin xyz="0.17 -0.09 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.6" upper="0.6" effort="12" velocity="20"/>
  </joint>
  <joint name="front_right_hip" type="revolute">
    <parent link="front_right_shoulder"/><child link="front_right_thigh"/><origin xyz="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-1" upper="2.5" effort="12" velocity="20"/>
  </joint>
  <joint name="front_right_knee" type="revolute">
    <parent link="front_right_thigh"/><child link="front_right_shin"/><origin xyz="0 0 -0.16"/>
    <axis xyz="0 1 0"/><limit lower="-2.5" upper="-0.5" effort="12" velocity="20"/>
  </joint>
  <joint name="front_right_ankle" type="fixed">
    <parent link="front_right_shin"/><child link="front_right_paw"/><origin xyz="0 0 -0.16"/>
  </joint>

  <link name="rear_left_shoulder">
    <inertial><origin xyz="0 0 0"/><mass value="0.3"/><inertia ixx="0.0002" iyy="0.0002" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.035"/></geometry></collision>
  </link>
  <link name="rear_left_thigh">
    <inertial><origin xyz="0 0 -0.08"/><mass value="0.4"/><inertia ixx="0.001" iyy="0.001" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 -0.08"/><geometry><box size="0.03 0.025 0.16"/></geometry></collision>
  </link>
  <link name="rear_left_shin">
    <inertial><origin xyz="0 0 -0.08"/><mass value="0.12"/><inertia ixx="0.0003" iyy="0.0003" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 -0.08"/><geometry><box size="0.015 0.015 0.16"/></geometry></collision>
  </link>
  <link name="rear_left_paw">
    <inertial><origin xyz="0 0 0"/><mass value="0.03"/><inertia ixx="0.0002" iyy="0.0002" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.02"/></geometry></collision>
  </link>
  <joint name="rear_left_splay" type="revolute">
    <parent link="trunk"/><child link="rear_left_shoulder"/><origin xyz="-0.17 0.09 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.6" upper="0.6" effort="12" velocity="20"/>
  </joint>
  <joint name="rear_left_hip" type="revolute">
    <parent link="rear_left_shoulder"/><child link="rear_left_thigh"/><origin xyz="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-1" upper="2.5" effort="12" velocity="20"/>
  </joint>
  <joint name="rear_left_knee" type="revolute">
    <parent link="rear_left_thigh"/><child link="rear_left_shin"/><origin xyz="0 0 -0.16"/>
    <axis xyz="0 1 0"/><limit lower="-2.5" upper="-0.5" effort="12" velocity="20"/>
  </joint>
  <joint name="rear_left_ankle" type="fixed">
    <parent link="rear_left_shin"/><child link="rear_left_paw"/><origin xyz="0 0 -0.16"/>
  </joint>

  <link name="rear_right_shoulder">
    <inertial><origin xyz="0 0 0"/><mass value="0.3"/><inertia ixx="0.0002" iyy="0.0002" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.035"/></geometry></collision>
  </link>
  <link name="rear_right_thigh">
    <inertial><origin xyz="0 0 -0.08"/><mass value="0.4"/><inertia ixx="0.001" iyy="0.001" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 -0.08"/><geometry><box size="0.03 0.025 0.16"/></geometry></collision>
  </link>
  <link name="rear_right_shin">
    <inertial><origin xyz="0 0 -0.08"/><mass value="0.12"/><inertia ixx="0.0003" iyy="0.0003" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 -0.08"/><geometry><box size="0.015 0.015 0.16"/></geometry></collision>
  </link>
  <link name="rear_right_paw">
    <inertial><origin xyz="0 0 0"/><mass value="0.03"/><inertia ixx="0.0002" iyy="0.0002" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.02"/></geometry></collision>
  </link>
  <joint name="rear_right_splay" type="revolute">
    <parent link="trunk"/><child link="rear_right_shoulder"/><origin xyz="-0.17 -0.09 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.6" upper="0.6" effort="12" velocity="20"/>
  </joint>
  <joint name="rear_right_hip" type="revolute">
    <parent link="rear_right_shoulder"/><child link="rear_right_thigh"/><origin xyz="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-1" upper="2.5" effort="12" velocity="20"/>
  </joint>
  <joint name="rear_right_knee" type="revolute">
    <parent link="rear_right_thigh"/><child link="rear_right_shin"/><origin xyz="0 0 -0.16"/>
    <axis xyz="0 1 0"/><limit lower="-2.5" upper="-0.5" effort="12" velocity="20"/>
  </joint>
  <joint name="rear_right_ankle" type="fixed">
    <parent link="rear_right_shin"/><child link="rear_right_paw"/><origin xyz="0 0 -0.16"/>
  </joint>
</robot>
