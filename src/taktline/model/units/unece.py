"""The common codes of UNECE Recommendation 20, each with its unit as Taktline spells it."""

CODES = """
22=dl/g 23=g/cm^3 25=g/cm^2 28=kg/m^2 2A=rad/s 2B=rad/s^2 2G=V 2H=V 2I=Btu/h 2J=cm^3/s 2K=ft^3/h
2L=ft^3/min 2M=cm/s 2N=dB 2P=kB 2Q=kBq 2R=kCi 2U=Mg 2X=m/min 2Z=mV 33=kPa*m^2/g 34=kPa/mm
35=ml/(cm^2*s) 37=oz/ft^2 3B=MJ 40=ml/s 41=ml/min 4C=cSt 4G=ul 4H=um 4K=mA 4L=MB 4M=mg/h 4N=MBq
4O=uF 4P=N/m 4Q=oz*in 4R=oz*ft 4T=pF 4U=lb/h 4W=ton_US/h 4X=kl/h 59=ppm 5A=bbl/min 61=ppb 64=psig
74=mPa 76=gauss 77=thou 78=kgauss 80=lb/in^2 81=H 84=klbf/in^2 85=ft*lbf 87=lb/ft^3 89=P 91=St
A10=A*m^2/(J*s) A11=angstrom A13=aJ A18=Bq/kg A19=Bq/m^3 A2=A/cm A20=Btu/(s*ft^2*degR)
A21=Btu/(lb*degR) A22=Btu/(s*ft*degR) A23=Btu/(h*ft^2*degR) A24=cd/m^2 A26=C*m A27=C*m^2/V
A28=C/cm^3 A29=C/m^3 A3=A/mm A30=C/mm^3 A31=C/(kg*s) A32=C/mol A33=C/cm^2 A34=C/m^2 A35=C/mm^2
A36=cm^3/mol A37=dm^3/mol A38=m^3/C A39=m^3/kg A4=A/cm^2 A40=m^3/mol A41=A/m^2 A42=Ci/kg A44=dal
A45=dam A47=dtex A48=degR A49=denier A5=A*m^2 A50=dyn*s/cm^3 A51=dyn*s/cm A52=dyn*s/cm^5 A53=eV
A54=eV/m A55=eV*m^2 A56=eV*m^2/kg A57=erg A58=erg/cm A6=A/(m^2*K^2) A60=erg/cm^3 A61=erg/g
A62=erg/(g*s) A63=erg/s A64=erg/(s*cm^2) A65=erg/(cm^2*s) A66=erg*cm^2 A67=erg*cm^2/g A68=EJ A69=F/m
A7=A/mm^2 A70=fJ A71=fm A73=ft/s^2 A74=ft*lbf/s A76=gal A8=A*s A84=GC/m^3 A85=GeV A86=GHz A87=Gohm
A88=Gohm*m A89=GPa A90=GW A91=gon A93=g/m^3 A94=g/mol A95=Gy A96=Gy/s A97=hPa A98=H/m A99=bit
ACR=acre AD=B AE=A/m AMH=Ah AMP=A ANN=yr APZ=ozt ATM=atm AZ=Btu/lb B1=bbl/d B10=bit/s B11=J/(kg*K)
B12=J/m B13=J/m^2 B14=J/m^4 B15=J/mol B16=J/(mol*K) B18=J*s B20=J*m^2/kg B21=K/W B22=kA B23=kA/m^2
B24=kA/m B25=kBq/kg B26=kC B27=kC/m^3 B28=kC/m^2 B29=keV B30=Gibit B31=kg*m/s B32=kg*m^2
B33=kg*m^2/s B34=kg/dm^3 B35=kg/l B36=cal/g B37=kgf B38=kgf*m B39=kgf*m/s B40=kgf/m^2 B41=kJ/K
B42=kJ/kg B43=kJ/(kg*K) B44=kJ/mol B45=kmol B46=kmol/m^3 B47=kN B48=kNm B49=kohm B50=kohm*m B51=kgf
B52=ks B53=kS B54=kS/m B55=kV/m B56=kWb/m B58=l/mol B59=lm*h B60=lm/m^2 B61=lm/W B62=lm*s B63=lx*h
B64=lx*s B66=MA/m^2 B67=MBq/kg B68=Gbit B69=MC/m^3 B70=MC/m^2 B71=MeV B72=Mg/m^3 B73=MN B74=MNm
B75=Mohm B76=Mohm*m B77=MS/m B78=MV B79=MV/m B8=J/m^3 B80=Gbit/s B81=1/(m^2*s) B83=m^4 B84=uA
B85=ubar B86=uC B87=uC/m^3 B88=uC/m^2 B89=uF/m B90=uH B91=uH/m B92=uN B93=uNm B94=uohm B95=uohm*m
B96=uPa B97=urad B98=us B99=uS BAR=bar BLL=bbl BQL=Bq BTU=Btu BUA=bu_US BUI=bu_UK C10=mF C12=mg/m
C13=mGy C14=mH C15=mJ C16=mm/s C17=mm^2/s C18=mmol C19=mol/kg C20=mN C21=Kibit C22=mN/m C23=mohm*m
C24=mPa*s C25=mrad C26=ms C27=mS C28=mSv C29=mT C3=uV/m C30=mV/m C31=mW C32=mW/m^2 C33=mWb C34=mol
C35=mol/dm^3 C36=mol/m^3 C37=kbit C38=mol/l C39=nA C40=nC C41=nF C42=nF/m C43=nH C44=nH/m C45=nm
C46=nohm*m C47=ns C48=nT C49=nW C52=pm C53=Nm*s C54=N*m^2/kg^2 C55=N/m^2 C56=N/mm^2 C57=N*s
C58=N*s/m C60=ohm*cm C61=ohm*m C62=1 C64=Pa/K C65=Pa*s C66=Pa*s/m^3 C67=Pa*s/m C68=PJ C7=cP C70=pA
C71=pC C72=pF/m C74=kbit/s C75=pW C76=pW/m^2 C78=lbf C79=kVAh C8=mC/kg C80=rad C81=rad
C82=rad*m^2/mol C83=rad*m^2/kg C84=rad/m C85=1/angstrom C86=1/m^3 C87=1/(m^3*s) C88=1/(eV*m^3)
C89=1/H C90=1/(J*m^3) C91=1/K C92=1/m C93=1/m^2 C94=1/min C95=1/mol C96=1/Pa C97=1/s C99=1/(s*m^2)
CDL=cd CEL=degC CGM=cg CKG=C/kg CLT=cl CMK=cm^2 CMQ=cm^3 CMT=cm COU=C CUR=Ci D03=kW*h/h D1=1/(s*sr)
D10=S/m D11=Mibit D12=S*m^2/mol D13=Sv D16=cm^2/erg D17=cm^2/(sr*erg) D18=m*K D19=m^2*K/W
D2=1/(s*m^2*sr) D20=m^2/J D21=m^2/kg D22=m^2/mol D24=m^2/sr D25=m^2/(sr*J) D26=m^2/(V*s) D27=sr
D29=THz D30=TJ D31=TW D32=TWh D33=T D34=tex D35=cal D36=Mbit D37=cal/(g*K) D38=cal/(s*cm*K)
D39=cal/(s*cm^2*K) D41=t/m^3 D44=var D45=V^2/K^2 D46=VA D47=V/cm D48=V/K D49=mV/K D5=kg/cm^2 D50=V/m
D51=V/mm D52=W/K D53=W/(m*K) D54=W/m^2 D55=W/(m^2*K) D56=W/(m^2*K^4) D57=W/sr D58=W/(m^2*sr)
D59=Wb/m D60=Wb/mm D61=arcmin D62=arcsec D69=in^4 D70=cal_IT D71=cal_IT/(s*cm*K)
D72=cal_IT/(s*cm^2*K) D73=J*m^2 D74=kg/mol D75=cal_IT/g D76=cal_IT/(g*K) D77=MC D78=MJ/s D80=uW
D81=uT D82=uV D83=mNm D85=uW/m^2 D86=mC D87=mmol/kg D88=mC/m^3 D89=mC/m^2 D9=dyn/cm^2 D93=s/m^3
D94=s/(m^3*rad) D95=J/g DAY=d DBM=dBm DD=deg DG=dg DJ=dag DLT=dl DMA=dam^3 DMK=dm^2 DMQ=dm^3 DMT=dm
DN=dNm DTN=dt DU=dyn DX=dyn/cm E01=N/cm^2 E07=MW*h/h E08=MW/Hz E09=mAh E11=Gcal E14=kcal_IT
E15=kcal/h E16=MMBtu/h E17=ft^3/s E18=t/h E20=Mbit/s E31=m^2/l E32=l/h E34=GB E35=TB E36=PB
E41=kgf/mm^2 E42=kgf/cm^2 E43=J/cm^2 E44=kgf*m/cm^2 E45=mohm E46=kW*h/m^3 E47=kW*h/K E58=Ebit/s
E59=EiB E60=PiB E61=TiB E62=GiB E63=MiB E64=KiB E65=Eibit/m E66=Eibit/m^2 E67=Eibit/m^3 E68=GB/s
E69=Gibit/m E70=Gibit/m^2 E71=Gibit/m^3 E72=Kibit/m E73=Kibit/m^2 E74=Kibit/m^3 E75=Mibit/m
E76=Mibit/m^2 E77=Mibit/m^3 E78=Pbit E79=Pbit/s E80=Pibit/m E81=Pibit/m^2 E82=Pibit/m^3 E83=Tbit
E84=Tbit/s E85=Tibit/m E86=Tibit/m^3 E87=Tibit/m^2 E88=bit/m E89=bit/m^2 E90=1/cm E91=1/d E92=dm^3/h
E93=kg/h E94=kmol/s E95=mol/s E96=deg/s E97=mm/(degC*m) E98=degC/K E99=hPa/bar EA=pcs F01=bit/m^3
F02=K/K F03=kPa/bar F04=mbar/bar F05=MPa/bar F06=P/bar F07=Pa/bar F08=mA/in F10=K/h F11=K/min
F12=K/s F13=slug F14=g/K F15=kg/K F16=mg/K F17=lbf/ft F18=kg*cm^2 F19=kg*mm^2 F20=lb*in^2 F21=lbf*in
F22=lbf*ft/A F23=g/dm^3 F24=kg/kmol F25=g/Hz F26=g/d F27=g/h F28=g/min F29=g/s F30=kg/d F31=kg/min
F32=mg/d F33=mg/min F34=mg/s F35=g/(d*K) F36=g/(h*K) F37=g/(min*K) F38=g/(s*K) F39=kg/(d*K)
F40=kg/(h*K) F41=kg/(min*K) F42=kg/(s*K) F43=mg/(d*K) F44=mg/(h*K) F45=mg/(min*K) F46=mg/(s*K)
F47=N/mm F48=lbf/in F50=um/K F51=cm/K F52=m/K F53=mm/K F54=mohm/m F55=ohm/mi F56=ohm/km
F57=mA*in^2/lbf F58=1/bar F59=mA/bar F60=degC/bar F61=K/bar F62=g/(d*bar) F63=g/(h*bar)
F64=g/(min*bar) F65=g/(s*bar) F66=kg/(d*bar) F67=kg/(h*bar) F68=kg/(min*bar) F69=kg/(s*bar)
F70=mg/(d*bar) F71=mg/(h*bar) F72=mg/(min*bar) F73=mg/(s*bar) F74=g/bar F75=mg/bar F76=mA/mm
F77=Pa*s/K F78=inH2O F79=inHg F81=bar/K F82=hPa/K F83=kPa/K F84=mbar/K F85=MPa/K F86=P/K
F87=V/(l*min) F88=N*cm F89=Nm/deg F90=Nm/A F91=bar*l/s F92=bar*m^3/s F93=hPa*l/s F94=hPa*m^3/s
F95=mbar*l/s F96=mbar*m^3/s F97=MPa*l/s F98=MPa*m^3/s F99=Pa*l/s FAH=degF FAR=F FH=umol FOT=ft
FP=lb/ft^2 FR=ft/min FS=ft/s FTK=ft^2 FTQ=ft^3 G01=Pa*m^3/s G04=cm/bar G05=m/bar G06=mm/bar
G08=in^2/s G09=m^2/(s*K) G10=St/K G11=g/(cm^3*bar) G12=g/(dm^3*bar) G13=g/(l*bar) G14=g/(m^3*bar)
G15=g/(ml*bar) G16=kg/(cm^3*bar) G17=kg/(l*bar) G18=kg/(m^3*bar) G19=Nm/kg G2=gal/min G20=lbf*ft/lb
G27=cm^3/K G28=l/K G29=m^3/K G3=gal_UK/min G30=ml/K G31=kg/cm^3 G32=oz/yd^3 G33=g/(cm^3*K)
G34=g/(dm^3*K) G35=g/(l*K) G36=g/(m^3*K) G37=g/(ml*K) G38=kg/(cm^3*K) G39=kg/(l*K) G40=kg/(m^3*K)
G41=m^2/(s*bar) G42=uS/cm G43=uS/m G44=nS/cm G45=nS/m G46=St/bar G47=cm^3/d G48=cm^3/h G49=cm^3/min
G50=gal/h G51=l/s G52=m^3/d G53=m^3/min G54=ml/d G55=ml/h G56=in^3/h G57=in^3/min G58=in^3/s
G59=mA/(l*min) G60=V/bar G61=cm^3/(d*K) G62=cm^3/(h*K) G63=cm^3/(min*K) G64=cm^3/(s*K) G65=l/(d*K)
G66=l/(h*K) G67=l/(min*K) G68=l/(s*K) G69=m^3/(d*K) G70=m^3/(h*K) G71=m^3/(min*K) G72=m^3/(s*K)
G73=ml/(d*K) G74=ml/(h*K) G75=ml/(min*K) G76=ml/(s*K) G77=mm^4 G78=cm^3/(d*bar) G79=cm^3/(h*bar)
G80=cm^3/(min*bar) G81=cm^3/(s*bar) G82=l/(d*bar) G83=l/(h*bar) G84=l/(min*bar) G85=l/(s*bar)
G86=m^3/(d*bar) G87=m^3/(h*bar) G88=m^3/(min*bar) G89=m^3/(s*bar) G90=ml/(d*bar) G91=ml/(h*bar)
G92=ml/(min*bar) G93=ml/(s*bar) G94=cm^3/bar G95=l/bar G96=m^3/bar G97=ml/bar G98=uH/kohm G99=uH/ohm
GB=gal/d GBQ=GBq GE=lb/gal GF=g/m GJ=g/ml GL=g/l GLI=gal_UK GLL=gal GM=g/m^2 GO=mg/m^2 GP=mg/m^3
GQ=ug/m^3 GRM=g GRN=grain GV=GJ GWH=GWh H03=H/kohm H04=H/ohm H05=mH/kohm H06=mH/ohm H07=Pa*s/bar
H08=uBq H09=1/yr H10=1/h H12=degC/h H13=degC/min H14=degC/s H15=cm^2/g H16=dam^2 H18=hm^2 H19=hm^3
H20=km^3 H22=V*in^2/lbf H23=V/in H24=V/us H25=%/K H26=ohm/m H27=deg/m H28=uF/km H29=ug/l H30=um^2
H31=A/kg H32=A^2*s H33=F/km H34=Hz*m H35=K*m/W H36=Mohm/km H37=Mohm/m H38=MA H39=MHz*km H40=N/A
H42=Pa/m H43=S/cm H44=Tohm H45=V*s/m H46=V/s H47=W/m^3 H48=aF H49=cm/h H50=1/cm^3 H51=dB/km H52=dB/m
H53=kg/bar H54=kg/(dm^3*K) H55=kg/(dm^3*bar) H56=kg/(m^2*s) H57=in/rev H58=m/(V*s) H59=m^2/N
H60=m^3/m^3 H61=mS/cm H62=mV/min H63=mg/cm^2 H64=mg/g H65=ml/m^3 H66=mm/yr H67=mm/h H68=mmol/g
H69=pPa/km H70=ps H72=%/hbar H73=%/daK H74=W/m H75=daPa H76=g/mm H78=cmH2O H81=mm/min H83=l/kg
H84=g*mm H85=1/week H87=pcs H88=Mohm*km H89=%/ohm H90=%/deg H95=%/V H96=%/bar H98=%/in H99=%/m
HAD=pcs*d HAR=ha HBA=hbar HGM=hg HJ=PS HLT=hl HM=mi/h HMT=hm HN=mmHg HP=mmH2O HTZ=Hz HUR=h IA=lb*in
INH=in INK=in^2 INQ=in^3 IU=in/s IV=in/s^2 J10=%/mm J12=‰/psi J18=°Bx J19=degF*h*ft^2/Btu_th J2=J/kg
J20=degF/K J21=degF/bar J22=degF*h*ft^2/Btu J23=degF/h J24=degF/min J25=degF/s J26=1/degF J28=degR/h
J29=degR/min J30=degR/s J32=uP J33=ug/kg J34=ug/(m^3*K) J35=ug/(m^3*bar) J36=ul/l
J40=Btu*ft/(ft^2*h*degF) J41=Btu*in/(ft^2*h*degF) J42=Btu*in/(ft^2*s*degF) J43=Btu/(lb*degF)
J44=Btu/min J45=Btu/s J46=Btu_th*ft/(h*ft^2*degF) J47=Btu_th/h J48=Btu_th*in/(ft^2*h*degF)
J50=Btu_th/(lb*degF) J51=Btu_th/min J52=Btu_th/s J53=C*m^2/kg J55=W*s J56=bar/bar J62=bbl/h
J63=bbl/s J64=bu_UK/d J65=bu_UK/h J66=bu_UK/min J67=bu_UK/s J68=bu_US/d J69=bu_US/h J70=bu_US/min
J71=bu_US/s J72=cNm J73=cP/K J74=cP/bar J76=cal_IT/(g*degC) J78=cal/(cm*s*degC) J79=cal/(g*degC)
J81=cal/min J82=cal/s J84=cm/(s*K) J85=cm/(s*bar) J87=cm^3/m^3 J90=dm^3/d J91=dm^3/m^3 J92=dm^3/min
J93=dm^3/s J94=dyn*cm J95=floz_UK/d J96=floz_UK/h J97=floz_UK/min J98=floz_UK/s J99=floz_US/d JE=J/K
JK=MJ/kg JM=MJ/m^3 JOU=J K10=floz_US/h K11=floz_US/min K12=floz_US/s K13=ft/degF K14=ft/h
K15=ft*lbf/h K16=ft*lbf/min K17=ft/psi K18=ft/(s*degF) K19=ft/(s*psi) K20=1/ft^3 K21=ft^3/degF
K22=ft^3/d K23=ft^3/psi K24=ftH2O K26=gal_UK/d K27=gal_UK/h K28=gal_UK/s K3=kvarh K30=gal/s
K31=gf/cm^2 K40=gn K41=grain/gal K45=in/degF K46=in/psi K47=in/(s*degF) K48=in/(s*psi) K49=1/in^3
K5=kvar K52=kcal_IT/(h*m*degC) K53=kcal K54=kcal/min K55=kcal/s K58=kmol/h K59=kmol/(m^3*K) K6=kl
K60=kmol/(m^3*bar) K61=kmol/min K62=l/l K63=1/l K64=lb/degF K65=lb*ft^2 K66=lb/d K67=lb/(ft*h)
K68=lb/(ft*s) K69=lb/(ft^3*degF) K70=lb/(ft^3*psi) K71=lb/gal_UK K73=lb/(h*degF) K75=lb/(in^3*degF)
K76=lb/(in^3*psi) K77=lb/psi K78=lb/min K79=lb/(min*degF) K81=lb/s K82=lb/(s*degF) K84=lb/yd^3
K85=lbf/ft^2 K86=lbf/(in^2*degF) K87=psi*in^3/s K88=psi*l/s K89=psi*m^3/s K90=psi*yd^3/s
K91=lbf*s/ft^2 K92=lbf*s/in^2 K93=1/psi K94=qt_UK/d K95=qt_UK/h K96=qt_UK/min K97=qt_UK/s K98=qt/d
K99=qt/h KAT=kat KBA=kbar KEL=K KGM=kg KGS=kg/s KHZ=kHz KJO=kJ KL=kg/m KLX=klx KMH=km/h KMK=km^2
KMQ=kg/m^3 KMT=km KNM=kN/m^2 KNT=nmi/h KPA=kPa KTN=kt KVA=kVA KVR=kvar KVT=kV KW=kg/mm KWH=kWh
KWN=kWh/Nm3 KWS=kWh/Sm3 KWT=kW KX=ml/kg L10=qt/min L11=qt/s L12=m/(s*K) L13=m/(s*bar)
L14=m^2*h*degC/kcal_IT L15=mPa*s/K L16=mPa*s/bar L17=mg/(m^3*K) L18=mg/(m^3*bar) L19=ml/l L2=l/min
L20=1/mm^3 L21=mm^3/m^3 L23=mol/h L24=mol/(kg*K) L25=mol/(kg*bar) L26=mol/(l*K) L27=mol/(l*bar)
L28=mol/(m^3*K) L29=mol/(m^3*bar) L30=mol/min L32=ng/kg L33=oz/d L34=oz/h L35=oz/min L36=oz/s
L37=oz/gal_UK L38=oz/gal L39=oz/in^3 L40=ozf L41=ozf*in L42=pS/m L52=psi/psi L53=pint_UK/d
L54=pint_UK/h L55=pint_UK/min L56=pint_UK/s L57=pint_US/d L58=pint_US/h L59=pint_US/min
L60=pint_US/s L63=slug/d L64=slug/(ft*s) L65=slug/ft^3 L66=slug/h L67=slug/min L68=slug/s L69=t/K
L70=t/bar L71=t/d L72=t/(d*K) L73=t/(d*bar) L74=t/(h*K) L75=t/(h*bar) L76=t/(m^3*K) L77=t/(m^3*bar)
L78=t/min L79=t/(min*K) L80=t/(min*bar) L81=t/s L82=t/(s*K) L83=t/(s*bar) L85=ton_UK/d
L87=ton_US/degF L88=ton_US/d L89=ton_US/(h*degF) L90=ton_US/(h*psi) L91=ton_US/psi L92=ton_UK/yd^3
L93=ton_US/yd^3 L98=yd/degF L99=yd/psi LA=lb/in^3 LBR=lb LD=l/d LTN=ton_UK LTR=l LUM=lm LUX=lx
M1=mg/l M10=1/yd^3 M11=yd^3/degF M12=yd^3/d M13=yd^3/h M14=yd^3/psi M15=yd^3/min M16=yd^3/s
M17=kHz*m M18=GHz*m M20=1/MK M22=ml/(cm^2*min) M23=N/cm M24=ohm*km M25=%/degC M26=Gohm/m M27=MHz*m
M29=kg/kg M31=kg/km M32=Pa*s/l M33=mmol/l M34=N*m/m^2 M35=mVA M38=km/s^2 M39=cm/s^2 M40=yd/s^2
M41=mm/s^2 M43=thou M44=rev M45=deg/s^2 M46=rpm M5=uCi M53=m/Pa M55=m/rad M57=mi/min M58=mi/s
M59=m/(s*Pa) M60=m/h M61=in/yr M62=km/s M63=in/min M64=yd/s M65=yd/min M66=yd/h M69=mi^3 M7=uin
M71=m^3/Pa M73=kg/(m^3*Pa) M74=kg/Pa M75=kip M76=pdl M77=kg*m/s^2 M78=gf M79=ft^2/h M80=St/Pa
M81=cm^2/s M82=m^2/(s*Pa) M84=lb/yd M87=kg/(s*Pa) M89=t/yr M90=klb/h M91=lb/lb M92=lbf*ft M93=Nm/rad
M94=kg*m M95=pdl*ft M96=pdl*in M97=dyn*m M98=kg*cm/s M99=g*cm/s MAH=Mvarh MAL=Ml MAM=Mm MAR=Mvar
MAW=MW MBR=mbar MC=ug MCU=mCi MGM=mg MHZ=MHz MIK=mi^2 MIN=min MKD=m^2*d MKW=m^2*week MLT=ml MMK=mm^2
MMQ=mm^3 MMT=mm MNJ=MJ/Nm3 MPA=MPa MQD=m^3*d MQH=m^3/h MQS=m^3/s MQW=m^3*week MRD=m*d MRW=m*week
MSK=m/s^2 MTK=m^2 MTQ=m^3 MTR=m MTS=m/s MTZ=mHz MVA=MVA MWH=MWh N10=lb*ft/s N11=lb*in/s N12=PS
N20=kip/in^2 N21=pdl/ft^2 N22=oz/in^2 N23=mH2O N24=g/mm^2 N25=lb/yd^2 N26=pdl/in^2 N27=ft^4
N28=dm^3/kg N29=ft^3/lb N30=in^3/lb N31=kN/m N32=pdl/in N33=lbf/yd N35=P/Pa N36=N*s/m^2 N37=kg/(m*s)
N38=kg/(m*min) N39=kg/(m*d) N40=kg/(m*h) N41=g/(cm*s) N42=pdl*s/in^2 N43=lb/(ft*min) N44=lb/(ft*d)
N45=m^3/(s*Pa) N46=ft*pdl N47=in*pdl N48=W/cm^2 N49=W/in^2 N50=Btu/(ft^2*h) N51=Btu_th/(ft^2*h)
N53=Btu/(ft^2*s) N54=Btu_th/(ft^2*s) N55=Btu/(in^2*s) N56=cal/(cm^2*min) N57=cal/(cm^2*s)
N58=Btu/ft^3 N59=Btu_th/ft^3 N60=Btu/degF N61=Btu_th/degF N62=Btu/degR N63=Btu_th/degR
N65=kcal_IT/(g*K) N74=Btu/(h*ft^2*degF) N75=Btu_th/(h*ft^2*degF) N76=Btu/(ft^2*s*degF)
N78=kW/(m^2*K) N79=K/Pa N80=W/(m*degC) N81=kW/(m*K) N82=kW/(m*degC) N83=m/(degC*m) N84=degF*h/Btu
N85=degF*h/Btu_th N86=degF*s/Btu N87=degF*s/Btu_th N88=degF*h*ft^2/(Btu*in)
N89=degF*h*ft^2/(Btu_th*in) N90=kF N91=1/J N92=pS N93=A/Pa N95=A*min N98=V/Pa N99=pV NA=mg/kg NEW=N
NM3=Nm3 NMI=nmi NQ=S NR=uS NTU=NTU NU=Nm NX=‰ OHM=ohm ON=oz/yd^2 ONZ=oz OPM=1/min OZA=floz_US
OZI=floz_UK P1=% P10=C/m P11=kWb P13=kT P14=J/s P15=J/min P16=J/h P17=J/d P18=kJ/s P19=kJ/min
P2=lb/ft P20=kJ/h P21=kJ/d P22=nohm P24=kH P25=lm/ft^2 P28=cd/in^2 P32=cd/ft^2 P33=kcd P34=mcd
P37=Btu/ft^2 P38=Btu_th/ft^2 P39=cal/cm^2 P42=Pa^2*s P44=lbmol P45=lbmol/s P46=lbmol/min P47=kmol/kg
P48=lbmol/lb P49=N*m^2/A P50=Wb*m P51=mol/(kg*Pa) P52=mol/(m^3*Pa) P54=mGy/s P55=uGy/s P56=nGy/s
P57=Gy/min P58=mGy/min P59=uGy/min P60=nGy/min P61=Gy/h P62=mGy/h P63=uGy/h P64=nGy/h P65=Sv/s
P66=mSv/s P67=uSv/s P68=nSv/s P70=Sv/h P71=mSv/h P72=uSv/h P73=nSv/h P74=Sv/min P75=mSv/min
P76=uSv/min P77=nSv/min P78=1/in^2 P79=Pa*m^2/kg P80=mPa/m P81=kPa/m P82=hPa/m P83=atm/m P85=Torr/m
P86=psi/in P87=m^3/(s*m^2) P89=lbf*ft/in P90=lbf*in/in P93=B/s P94=kB/s P95=MB/s P96=1/V P97=1/rad
PAL=Pa PO=lb/in PS=lbf/in^2 PT=pint_US PTI=pint_UK PTL=pint_US Q10=J/T Q12=B Q13=B/s Q20=s/kg
Q21=W*m^2 Q22=s/(rad*m^3) Q23=1/Wb Q24=1/in Q27=Nm/m Q28=kg/(m^2*Pa*s) Q29=ug/hg Q30=pH Q31=kJ/g
Q32=fl Q33=pl Q34=nl Q35=MW/min Q36=m^2/m^3 Q37=Sm3/d Q38=Sm3/h Q39=Nm3/d Q40=Nm3/h Q41=J/Nm3
Q42=J/Sm3 QT=qt QTI=qt_UK QTL=qt RPM=rpm RPS=rev/s S3=ft^2/s S4=m^2/s SEC=s SIE=S SM3=Sm3 SMI=mi
STN=ton_US TAH=kAh TKM=t*km TNE=t UA=Torr VLT=V WA=W/kg WEB=Wb WEE=week WHR=Wh WTT=W YDK=yd^2
YDQ=yd^3 YRD=yd Z9=nmol
"""
