<!-- A body that floats upside down, with one motor that turns it about the vertical. -->
<mujoco>
  <option gravity="0 0 0" timestep="0.01"/>
  <worldbody>
    <body name="torso" quat="0 1 0 0">
      <freejoint/>
      <geom size="0.2"/>
      <body>
        <joint name="wheel" axis="0 0 1"/>
        <geom size="0.2"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="wheel" ctrllimited="true" ctrlrange="-1 1"/>
  </actuator>
</mujoco>
