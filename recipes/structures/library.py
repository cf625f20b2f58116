"""The molecules that structures are made of, as SMILES."""
# ruff: noqa: SIM905 (a list of quoted SMILES would take a line each)

# Cut into fragments, like the NCI compounds: peptides, sugars, nucleotides, lipids, hosts, drugs and solvents.
PARENTS = """
    CC(=O)NC(C)C(=O)NCC(=O)NC(CO)C(=O)NC  CC(=O)N1CCCC1C(=O)NC(CC(C)C)C(=O)NC(C(C)O)C(N)=O
    NC(Cc1ccccc1)C(=O)NC(Cc1ccc(O)cc1)C(=O)O  CC(=O)NC(Cc1c[nH]c2ccccc12)C(=O)NC(Cc1c[nH]cn1)C(=O)NC
    NC(CCCNC(N)=N)C(=O)NC(CCCCN)C(=O)NC(CCC(=O)O)C(=O)O  CC(=O)NC(CC(N)=O)C(=O)NC(CC(=O)O)C(=O)NC(C(C)CC)C=O
    CSCCC(N)C(=O)NC(CS)C(=O)NC(CSSCC(N)C=O)C(=O)O  CC(=O)NC(COP(=O)(O)O)C(=O)NC(C(C)C)C(=O)NC
    OCC1OC(OC2C(CO)OC(OC)C(O)C2O)C(O)C(O)C1O  CC(=O)NC1C(O)OC(COS(=O)(=O)O)C(O)C1O  OCC1OC(O)(CO)C(O)C1O
    COC1OC(C(=O)O)C(O)C(O)C1O  COP(=O)(O)OCC1OC(n2cnc3c(N)ncnc32)C(O)C1OP(=O)(O)OC
    Cc1cn(C2CC(O)C(COP(=O)(O)OP(=O)(O)O)O2)c(=O)[nH]c1=O  Nc1ccn(C2CC(O)C(CO)O2)c(=O)n1
    Nc1nc2c(ncn2C2OC(CO)C(O)C2O)c(=O)[nH]1  CCCC=CCC=CCCC(=O)OCC(COP(=O)(O)OCCN)OC(=O)CCCC
    CCCC=CC(O)C(CO)NC(=O)CCC  CC(C)CC1CCC2C3CC=C4CC(O)CCC4(C)C3CCC12C  CNC(=O)N(C)CN1C(=O)N(C)C2C1N(C)C(=O)N2C
    CN1C(=O)N(C)C(N(C)C=O)C1NC(N)=O  C1COCCOCCOCCOCCOCCO1  COc1ccccc1Cc1cc(N)cc(C)c1O  Cc1ccccc1OCOc1cccc(C(=O)O)c1
    CC(=O)Oc1ccccc1C(=O)O  Cn1cnc2c1c(=O)n(C)c(=O)n2C  CNCCC(Oc1ccc(cc1)C(F)(F)F)c1ccccc1
    OC(=O)c1cn(C2CC2)c2cc(N3CCNCC3)c(F)cc2c1=O  Cc1cc(NS(=O)(=O)c2ccc(N)cc2)no1  CN1C(=O)CN=C(c2ccccc2F)c2cc(Cl)ccc12
    CC1(C)SC2C(NC(=O)CO)C(=O)N2C1C(=O)O  CN(C)C(=N)NC(N)=N  NC(=O)c1cccnc1  Cc1ncsc1CCO  O=C1NC2CSC(CC)C2N1
    FC(F)OC(Cl)C(F)(F)F  FC(F)(F)C(Cl)Br  OC(C(F)(F)F)C(F)(F)F  Nc1c(Br)cc(Br)cc1CNC  O=c1[nH]cc(F)c(=O)[nH]1
    ClCCN(CCCl)P1(=O)NCCCO1  CCOP(=S)(OC)SCC(=O)NC  CC(C)OP(C)(=O)F  OC(=O)CNCP(=O)(O)O  CS(=O)CCCN=C=S
    CC(=O)SCCNC(C)=O
    CC(O)(C#C)CCC#N  CC=CC=CC(C)=CC=O  Cc1nnn[nH]1  Cn1cc(CO)nn1  Cc1ncc(n1CCO)[N+](=O)[O-]  CN1CCOCC1  CP(C)CCP(C)(C)=O
""".split()

SMALL = """
    O N C CC C=C C#C CO CCO CN CNC CN(C)C C=O CC=O CC(C)=O OC=O CC(=O)O NC=O CNC=O CC(N)=O CNC(C)=O CN(C)C=O COC
    O=C=O C#N CC#N N#N OO NN NO NC(N)=O CNC(N)=O CNC(=O)NC O=C1NCCN1 O=C1NCOCN1 COC=O COC(C)=O OCCO OCC=O OCO COCO
    COCOC OCC(O)CO OC1CCCO1 OC1COCC1O C1CCOC1 C1CCC1 C1CC1 C1CO1 c1ccccc1 Cc1ccccc1 Oc1ccccc1 Nc1ccccc1 c1ccncc1
    c1cncnc1 c1cc[nH]c1 c1c[nH]cn1 c1ccoc1 O=c1cc[nH]c(=O)[nH]1 Nc1cc[nH]c(=O)n1 Nc1ncnc2[nH]cnc12 NCC(=O)O
    C[N+](=O)[O-] CN=[N+]=[N-] C=[N+]=[N-] CC#[N+][O-] C=[N+](C)[O-] C=CC=C C=CC=O OC(=O)O CCC CC(C)C [HH]
""".split()

AROMATIC = "c1ccccc1 c1ccncc1 c1cncnc1 c1cc[nH]c1 c1c[nH]cn1 c1ccoc1 Oc1ccccc1 Nc1ccccc1 O=c1cc[nH]c(=O)[nH]1".split()

HETERO = """
    F Cl Br S P CF CCl CBr FCF ClCCl BrCBr FC(F)F ClC(Cl)Cl FC(F)(F)Cl FC(F)(F)Br FC(F)(F)F C#CCl C#CBr C=CF C=CBr
    OCC(F)(F)F OC(=O)C(F)(F)F Fc1ccccc1 Clc1ccccc1 Brc1ccccc1 CS CSC CSSC CS(C)=O CS(C)(=O)=O CS(N)(=O)=O O=S=O S=C=S
    NC(N)=S c1ccsc1 c1cscn1 CS(=O)(=O)O COS(=O)(=O)O OP(=O)(O)O COP(=O)(O)O COP(=O)(O)OC CP(=O)(O)O CP(C)(C)=O CP CPC
    OP(=O)(O)F NP(=O)(O)O ClCl BrBr
""".split()
IODINATED = """
    I II CI CCI ICI C=CI C#CI Ic1ccccc1 Oc1ccccc1I FC(F)(F)I N#CI ICl O=c1[nH]cc(I)c(=O)[nH]1 NC(=O)CI
""".split()

ATOMIC_CATIONS = ["[Na+]", "[K+]"]
DIVALENT = ["[Mg+2]", "[Ca+2]", "[Zn+2]"]
# What binds them in proteins, nucleic acids and drugs.
LIGANDS = """
    [O-]C=O CC(=O)[O-] CC(=O)[O-] c1c[nH]cn1 c1c[nH]cn1 NC=O CNC=O CC(N)=O CO CO N CN [OH-] C[S-] C[S-] CSC [Cl-] [Cl-]
    [F-] [Br-] OP(=O)(O)[O-] COP(=O)([O-])O OP(=O)([O-])[O-] [O-]S(=O)(=O)[O-] OC(=O)[O-] [O-][N+](=O)[O-] OCCO COC
    CC(C)=O c1ccncc1 NCC(=O)[O-] O=CN[O-] CC#N
""".split()
ATOMIC_ANIONS = ["[Cl-]", "[Cl-]", "[Br-]", "[F-]"]
CATIONS = """
    [NH4+] C[NH3+] CC[NH3+] C[NH2+]C C[NH+](C)C C[N+](C)(C)C NC(N)=[NH2+] CNC(N)=[NH2+] c1c[nH+]c[nH]1 c1cc[nH+]cc1
    [NH3+]c1ccccc1 [OH3+] OCC[NH3+] C[S+](C)C [NH3+]CC(N)=O
""".split()
ANIONS = """
    [O-]C=O CC(=O)[O-] CC(=O)[O-] CCC(=O)[O-] [O-]C(=O)c1ccccc1 [OH-] C[S-] C[O-] [O-]c1ccccc1 OC(=O)[O-] OP(=O)(O)[O-]
    COP(=O)([O-])OC COP(=O)([O-])O CS(=O)(=O)[O-] COS(=O)(=O)[O-] [O-][N+](=O)[O-] [S-]C#N [O-]C(=O)C(F)(F)F
    O=CNCC(=O)[O-]
""".split()
DIANIONS = "COP(=O)([O-])[O-] OP(=O)([O-])[O-] [O-]S(=O)(=O)[O-] [O-]C(=O)CCC(=O)[O-]".split()
ZWITTERIONS = "[NH3+]CC(=O)[O-] CC([NH3+])C(=O)[O-] [NH3+]CCOP(=O)([O-])O [NH3+]CCS(=O)(=O)[O-] C[N+](C)(C)[O-]".split()
