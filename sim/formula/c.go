package formula

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// C returns C99 source for a model's safety filter, which needs only math.h:
//
//	static void model_step(double *x, const double *u);   one step, in place
//	static double model_margin(const double *x);          Safe
//	static void model_backup(double *u, const double *x); Backup
func (m *Model) C() (string, error) {
	if m.Safe == nil || m.Backup == nil || m.substep == nil {
		return "", errors.New("the model needs derivatives, safe and backup")
	}
	var b strings.Builder
	err := cmp.Or(
		m.substep.writeC(&b, "void model_substep(double *y, const double *x, const double *u)"),
		m.Safe.writeC(&b, "double model_margin(const double *x)"),
		m.Backup.writeC(&b, "void model_backup(double *y, const double *x)"),
	)
	fmt.Fprintf(&b, `static void model_step(double *x, const double *u)
{
    double next[%d];
    int substep, i;
    for (substep = 0; substep < %d; substep++) {
        model_substep(next, x, u);
        for (i = 0; i < %[1]d; i++)
            x[i] = next[i];
    }
}
`, len(m.spec.States), m.substeps)
	return b.String(), err
}

// cForms are the operations in C, of the operands X, Y and Z and the constants A and B.
var cForms = map[string]string{
	"constant": "A", "affine": "A * X + B", "combine": "A * X + B * Y", "sincos": "sin(X)", "twin": "cos(X)",
	"add scaled": "X + A * Y", "add product": "X + A * Y * Z", "add square": "X + A * (Y - B) * (Y - B)",
	"*": "X * Y", "/": "X / Y", "%": "X - Y * floor(X / Y)",
	"<": "X < Y", "<=": "X <= Y", ">": "X > Y", ">=": "X >= Y", "==": "X == Y", "!=": "X != Y",
	"&&": "X != 0 && Y != 0", "||": "X != 0 || Y != 0",
	"tan": "tan(X)", "asin": "asin(X)", "acos": "acos(X)", "atan": "atan(X)", "sinh": "sinh(X)", "cosh": "cosh(X)",
	"tanh": "tanh(X)", "exp": "exp(X)", "log": "log(X)", "sqrt": "sqrt(X)", "abs": "fabs(X)",
	"floor": "floor(X)", "ceil": "ceil(X)", "round": "round(X)", "sign": "(X > 0) - (X < 0)",
	"wrap": "remainder(X, 6.283185307179586)", "atan2": "atan2(X, Y)", "pow": "pow(X, Y)", "hypot": "hypot(X, Y)",
	"min": "fmin(X, Y)", "max": "fmax(X, Y)", "clamp": "fmin(fmax(X, Y), Z)", "where": "X != 0 ? Y : Z",
}

// writeC writes the program as a function of x and, if it uses them, of u. Its results go
// to y or, if the signature has no y, the only one is returned.
func (p *Program) writeC(b *strings.Builder, signature string) error {
	inputs := p.states + p.actions
	name := func(row int) string {
		switch {
		case row < p.states:
			return fmt.Sprintf("x[%d]", row)
		case row < inputs:
			return fmt.Sprintf("u[%d]", row-p.states)
		}
		return fmt.Sprintf("r[%d]", row-inputs)
	}
	fmt.Fprintf(b, "static %s\n{\n", signature)
	last := p.lastUses()
	if slices.ContainsFunc(last[inputs:], func(row int) bool { return row > 0 }) {
		fmt.Fprintf(b, "    double r[%d];\n", len(p.code))
	}
	for i, in := range p.code {
		form, ok := cForms[in.op]
		if last[inputs+i] == 0 {
			continue
		} else if !ok {
			return fmt.Errorf("%s cannot be written in C", in.op)
		}
		operands := strings.NewReplacer("X", name(in.x), "Y", name(in.y), "Z", name(in.z), "A", cNumber(in.a), "B", cNumber(in.b))
		fmt.Fprintf(b, "    r[%d] = %s;\n", i, operands.Replace(form))
	}
	b.WriteString("    (void)x; /* it may be unused */\n")
	for i, v := range p.results {
		result := cNumber(v.offset)
		if !v.isConstant() {
			result = fmt.Sprintf("%s * %s + %s", cNumber(v.scale), name(v.row), result)
		}
		if strings.HasPrefix(signature, "void") {
			fmt.Fprintf(b, "    y[%d] = %s;\n", i, result)
		} else {
			fmt.Fprintf(b, "    return %s;\n", result)
		}
	}
	b.WriteString("}\n\n")
	return nil
}

func cNumber(x float64) string {
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return strings.NewReplacer("Inf", "HUGE_VAL", "NaN", "(double)NAN").Replace(fmt.Sprint(x))
	}
	return strconv.FormatFloat(x, 'e', -1, 64)
}
