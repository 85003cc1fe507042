"""The units that all others are made of, and their prefixes."""

from fractions import Fraction
from typing import NamedTuple

# Symbol | name | size, where Pint does not know the name | QUDT names | usual prefixes | what it
# measures beyond its dimension | other spellings. Any prefix may go where some are usual, or "-".
_TABLE = """
m | metre | | M | n u m c d k | | meter
in | inch | | IN ZOLL | | | inches,Zoll
ft | foot | | FT | | | feet
yd | yard | | YD
mi | mile | | MI MI_UK
nmi | nautical mile | | MI_N
thou | thou | | MilliIN MIL_Length | | | mil
uin | microinch | | MicroIN
angstrom | angstrom | | ANGSTROM | | | Å
ha | hectare | | HA
acre | acre | 43560 * foot**2 | AC
l | litre | | L | u m c d h k | | L,liter,ltr
gal | US gallon | gallon | GAL_US | | | gallon,gal_US
gal_UK | imperial gallon | | GAL_UK GAL_IMP | | | UK gallon
qt | US quart | quart | QT_US
qt_UK | imperial quart | | QT_UK
pint_US | US pint | pint | PINT_US
pint_UK | imperial pint | | PINT_UK PINT
floz_US | US fluid ounce | fluid_ounce | OZ_VOL_US
floz_UK | imperial fluid ounce | | OZ_VOL_UK
bu_US | US bushel | bushel | BU_US_DRY BU_US
bu_UK | imperial bushel | | BU_UK
bbl | oil barrel | | BBL_US_PET BBL_US BBL
Ncm | newton centimetre | newton * centimeter
Nmm | newton millimetre | newton * millimeter
Nm | newton metre | newton * meter | | m c d da k M | | newton meter
Nm3 | normal cubic metre | meter**3 | | | normal volume | Nm^3,Nm**3
Nl | normal litre | liter | | | normal volume | NL
Sm3 | standard cubic metre | meter**3 | | | standard volume | Sm^3,Sm**3
scf | standard cubic foot | foot**3 | | | US standard volume
s | second | | SEC | n u m | | sec,secs,Sek,Sekunde,Sekunden
min | minute | | MIN | | | mins,Minuten
h | hour | | HR | | | hr,hrs,Stunde,Stunden
d | day | | DAY | | | Tage
week | week | | WK | | | wk
yr | year | | YR
g | gram | | GM | n u m k | | gramme,Gramm
t | tonne | | TONNE TON_Metric | - | | metric ton
lb | pound | | LB LB_M | - | | lbs,lbm
oz | ounce | | OZ OZ_M
ozt | troy ounce | | OZ_TROY
grain | grain | | GRAIN
slug | slug | | SLUG
ton_US | short ton | | TON_SHORT TON_US TON
ton_UK | long ton | | TON_LONG TON_UK
tex | tex | | TEX | d
denier | denier | | DENIER
K | kelvin | | K | m | | °K,degK
degC | degree Celsius | kelvin | DEG_C | | | °C,Celsius,Grad C,Grad Celsius,GradC,deg C,oC,Cel
degF | degree Fahrenheit | degree_Rankine | DEG_F | | | °F,Fahrenheit,Grad F,deg F,oF
degR | degree Rankine | | DEG_R | | | °R,Rankine
delta_K | kelvin difference | kelvin | | - | | ΔK,delta_kelvin
delta_degC | Celsius difference | kelvin | | | | Δ°C,delta_degree_Celsius,delta_celsius
delta_degF | Fahrenheit difference | degree_Rankine | | | | Δ°F,delta_degree_Fahrenheit
N | newton | | N | m c da k M
gf | gram force | force_gram | GM_F POND | k
lbf | pound force | force_pound | LB_F | -
ozf | ounce force | force_ounce | OZ_F
kip | kip | | KIP_F
pdl | poundal | | PDL
dyn | dyne | | DYN
gn | standard gravity | | G | - | | g0,g_0,g_n
Pa | pascal | | PA | m h k M G
bar | bar | | BAR | u m
psi | pound force per square inch | psi | PSI | k
atm | standard atmosphere | | ATM | | | atmosphere
Torr | torr | | TORR | m
mmHg | millimetre of mercury | mmHg | MilliM_HG | | | mm Hg
inHg | inch of mercury | inHg | IN_HG | | | in Hg
mH2O | metre of water | 9806.65 * pascal | M_H2O | m c | | mWS,mWC
inH2O | inch of water | 0.0254 * 9806.65 * pascal | IN_H2O | | | inWC
ftH2O | foot of water | 0.3048 * 9806.65 * pascal | FT_H2O
barg | bar gauge | bar | | m | gauge pressure | bar(g),bar (g),bar g,barü,bar(ü)
psig | psi gauge | psi | | | gauge pressure | psi(g),psi (g)
Pag | pascal gauge | pascal | | k M | gauge pressure | Pa(g),Pa (g)
bara | bar absolute | bar | BAR_A | m | absolute pressure | bar(a),bar (a),bar a,bar abs
psia | psi absolute | psi | | | absolute pressure | psi(a),psi (a)
Paa | pascal absolute | pascal | PA_A | k M | absolute pressure | Pa(a),Pa (a)
P | poise | | POISE | c
St | stokes | | ST | c
J | joule | | J | m k M G
Wh | watt hour | | | m k M G
eV | electron volt | | EV | k M
erg | erg | | ERG
cal | calorie | | CAL_TH CAL | k
cal_IT | international calorie | | CAL_IT | k M G
Btu | British thermal unit | Btu_it | BTU_IT | -
MMBtu | million British thermal unit | 1e6 * Btu_it
Btu_th | thermochemical British thermal unit | Btu_th | BTU_TH | -
W | watt | | W | u m k M G
hp | horsepower | | HP
PS | metric horsepower | | HP_Metric PFERDESTAERKE
TR | ton of refrigeration | 12000 * Btu_it / hour | TON_FG
VA | volt ampere | | VA | k M | apparent power
VAh | volt ampere hour | volt_ampere * hour | | k M | apparent power
var | volt ampere reactive | volt_ampere | VAR | k M | reactive power
varh | volt ampere reactive hour | volt_ampere * hour | | k M | reactive power
A | ampere | | A | n u m k | | amp,amps
Ah | ampere hour | | | m k
V | volt | | V | u m k | | VDC,VAC
ohm | ohm | | OHM | u m k M G | | Ω,Ohm
S | siemens | | S MHO | u m
C | coulomb | | C | -
F | farad | | FARAD | p n u m
H | henry | | H | u m
Wb | weber | | WB | m
T | tesla | | T | u m
gauss | gauss | 1e-4 * tesla | GAUSS | -
Hz | hertz | | HZ | m k M G
rpm | revolution per minute | turn / minute | | | angle | U/min,Upm,r/min
rev | revolution | turn | REV | | angle | turn,Umdr
rad | radian | | RAD | u m | angle
deg | degree | | DEG | | angle | °,Grad
arcmin | arcminute | | ARCMIN MIN_Angle | | angle
arcsec | arcsecond | | ARCSEC | | angle
gon | gon | degree * 0.9 | GON GRAD | | angle
sr | steradian | | SR | | solid angle
cd | candela | | CD | -
lm | lumen | | LM | - | solid angle
lx | lux | | LUX | k | solid angle
mol | mole | | MOL | u m k
lbmol | pound mole | 453.59237 * mole | MOL_LB
kat | katal | | KAT | -
Bq | becquerel | | BQ | k M G | radioactivity
Ci | curie | | CI | - | radioactivity
Gy | gray | | GRAY | u m k | absorbed dose
Sv | sievert | | SV | n u m | equivalent dose
% | percent | | PERCENT | | ratio | pct,per cent,Prozent
‰ | permille | | PERMILLE PPTH | | ratio | per mille,Promille
ppm | part per million | 1e-6 * count | PPM | | ratio | parts per million
ppb | part per billion | 1e-9 * count | PPB | | ratio | parts per billion
%RH | percent relative humidity | percent | PERCENT_RH | | relative humidity | %rF,% RH,%r.H.,%r.F.
pcs | piece | count | NUM COUNT | | count | count,Stk,Stück,part
bit | bit | count | BIT | k M G | information
B | byte | 8 * count | BYTE OCTET | k M G T Ki Mi Gi Ti | information
dB | decibel | count | | | level
dBA | A-weighted decibel | count | | | A-weighted level | dB(A),dB (A)
dBm | decibel milliwatt | count | | | power level
pH | pH value | count | PH | | acidity
NTU | nephelometric turbidity unit | count | | | turbidity
°Bx | degree Brix | count | | | sugar content | Brix,°Brix
"""

SHORTHANDS = {
    "kmh": "km/h",
    "kph": "km/h",
    "mph": "mi/h",
    "fpm": "ft/min",
    "knot": "nmi/h",
    "lpm": "l/min",
    "gpm": "gal/min",
    "cfm": "ft^3/min",
    "scfm": "scf/min",
    "m3h": "m^3/h",
    "cbm": "m^3",
    "ccm": "cm^3",
    "rps": "rev/s",
    "U/s": "rev/s",
    "mPas": "mPa*s",
    "lbft": "lbf*ft",
    "lb-ft": "lbf*ft",
    "ft-lb": "lbf*ft",
    "in-lb": "lbf*in",
    "micron": "um",
    "mmWS": "mmH2O",
    "MPA": "MPa",
    "Mpa": "MPa",
    "MWH": "MWh",
    "ksi": "kpsi",
    "Ws": "W*s",
    "MM": "mm",
    "HZ": "Hz",
    "hz": "Hz",
    "HP": "hp",
    **dict.fromkeys(["KW", "Kw", "kw"], "kW"),
    **dict.fromkeys(["KG", "Kg"], "kg"),
    "KV": "kV",
    "KN": "kN",
    "dimensionless": "1",
    "fraction": "1",
}
"""Whole units as plants abbreviate them."""

AMBIGUOUS = {"mt", "at", "pt", "mlb", "Mlb", "mBtu", "MBtu", "grad", "pc", "ton", "tons"}
"""Spellings that trades read in different ways: `mt` is a metric ton more often than a kilogram."""

_DECIMAL = (
    "y yocto -24,z zepto -21,a atto -18,f femto -15,p pico -12,n nano -9,u micro -6,m milli -3,"
    "c centi -2,d deci -1,da deca 1,h hecto 2,k kilo 3,M mega 6,G giga 9,T tera 12,P peta 15,"
    "E exa 18,Z zetta 21,Y yotta 24"
)
_BINARY = "Ki kibi 10,Mi mebi 20,Gi gibi 30,Ti tebi 40,Pi pebi 50,Ei exbi 60"

PREFIXES = {"": ("", Fraction(1))} | {
    symbol: (name, Fraction(base) ** int(power))
    for base, text in ((10, _DECIMAL), (2, _BINARY))
    for symbol, name, power in map(str.split, text.split(","))
}
"""Each prefix with its name and size."""


class Atom(NamedTuple):
    """A row of the table. `prefixes` are the usual ones, or empty if it takes none at all."""

    name: str
    size: str
    qudt: list[str]
    prefixes: list[str]
    sense: str
    spellings: list[str]


def _atom(row: str) -> tuple[str, Atom]:
    cells = [cell.strip() for cell in f"{row}||||".split("|")]
    symbol, name, size, qudt, prefixes, sense, spellings = cells[:7]
    others = spellings.split(",") if spellings else []
    size = size or name.replace(" ", "_")
    return symbol, Atom(name, size, qudt.split(), prefixes.split(), sense, others)


ATOMS = dict(map(_atom, _TABLE.strip().splitlines()))
