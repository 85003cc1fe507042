"""The words that plants write for true and false, in small letters."""

TRUE = ["true", "yes", "on", "wahr", "ja", "ein", "vrai", "oui", "verdadero", "vero"]
FALSE = ["false", "no", "off", "falsch", "nein", "aus", "faux", "non", "falso"]
