<!-- 18-crown-6 and water for the demo. The numbers are rough: they hold the ring open and let the water come and go. -->
<ForceField>
  <AtomTypes>
    <Type name="O" class="O" element="O" mass="15.999"/>
    <Type name="C" class="C" element="C" mass="12.011"/>
    <Type name="H" class="H" element="H" mass="1.008"/>
    <Type name="OW" class="OW" element="O" mass="15.999"/>
    <Type name="HW" class="HW" element="H" mass="1.008"/>
  </AtomTypes>
  <Residues>
    <Residue name="CRW">
      <Atom name="O" type="O"/>
      <Atom name="C1" type="C"/>
      <Atom name="H11" type="H"/>
      <Atom name="H12" type="H"/>
      <Atom name="C2" type="C"/>
      <Atom name="H21" type="H"/>
      <Atom name="H22" type="H"/>
      <Bond atomName1="O" atomName2="C1"/>
      <Bond atomName1="C1" atomName2="H11"/>
      <Bond atomName1="C1" atomName2="H12"/>
      <Bond atomName1="C1" atomName2="C2"/>
      <Bond atomName1="C2" atomName2="H21"/>
      <Bond atomName1="C2" atomName2="H22"/>
      <ExternalBond atomName="O"/>
      <ExternalBond atomName="C2"/>
    </Residue>
    <Residue name="HOH">
      <Atom name="O" type="OW"/>
      <Atom name="H1" type="HW"/>
      <Atom name="H2" type="HW"/>
      <Bond atomName1="O" atomName2="H1"/>
      <Bond atomName1="O" atomName2="H2"/>
    </Residue>
  </Residues>
  <HarmonicBondForce>
    <Bond class1="C" class2="O" length="0.142" k="270000"/>
    <Bond class1="C" class2="C" length="0.151" k="230000"/>
    <Bond class1="C" class2="H" length="0.109" k="280000"/>
    <Bond class1="OW" class2="HW" length="0.096" k="460000"/>
  </HarmonicBondForce>
  <HarmonicAngleForce>
    <Angle class1="C" class2="O" class3="C" angle="1.95" k="500"/>
    <Angle class1="O" class2="C" class3="C" angle="1.90" k="450"/>
    <Angle class1="H" class2="C" class3="" angle="1.91" k="330"/>
    <Angle class1="HW" class2="OW" class3="HW" angle="1.824" k="420"/>
  </HarmonicAngleForce>
  <PeriodicTorsionForce>
    <Proper class1="C" class2="O" class3="C" class4="C" periodicity1="1" phase1="0" k1="20"/>
    <Proper class1="O" class2="C" class3="C" class4="O" periodicity1="2" phase1="0" k1="5" periodicity2="3" phase2="0" k2="15"/>
  </PeriodicTorsionForce>
  <NonbondedForce coulomb14scale="0.5" lj14scale="0.5">
    <Atom type="O" charge="-0.32" sigma="0.290" epsilon="0.6"/>
    <Atom type="C" charge="0.10" sigma="0.350" epsilon="0.3"/>
    <Atom type="H" charge="0.03" sigma="0.250" epsilon="0.1"/>
    <Atom type="OW" charge="-0.82" sigma="0.315" epsilon="0.6"/>
    <Atom type="HW" charge="0.41" sigma="0.100" epsilon="0"/>
  </NonbondedForce>
</ForceField>
