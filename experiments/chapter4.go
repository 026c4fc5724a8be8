package main

// chapter4 lists the experiments of chapter 4 of the thesis.
var chapter4 = []experiment{}
