package beating

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/caliber/caliber/internal/must"
)

func TestDesignValues(t *testing.T) {
	u := Design{0, 0.5, -1, 2}
	must.Near(t, "variance", u.Covariance().At(0, 0), 0.3908552342, 1e-10)
	must.Near(t, "covariance", u.Covariance().At(0, 1), 0.3723622489, 1e-10)
	must.Near(t, "rattling", u.Rattling(), -6.382115304, 1e-9)
	equal := Leader(8, 0).Rattling()
	must.Near(t, "a strong leader's drop", Leader(8, -2).Rattling()-equal, -2.696211063, 1e-9)
	must.Near(t, "a weak leader's drop", Leader(8, 2).Rattling()-equal, -1.084941596, 1e-9)
	must.Near(t, "an overwhelming leader's rattling", Leader(2, -1000).Rattling(), -1000, 1e-9)
}

func TestRattlingIsHalfTheLogDeterminant(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		u := Design(rapid.SliceOfN(rapid.Float64Range(-2, 2), 2, 11).Draw(t, "u"))
		if logDet, _ := mat.LogDet(u.Covariance()); math.Abs(u.Rattling()-logDet/2) > 1e-8 {
			t.Fatalf("got %g, want %g", u.Rattling(), logDet/2)
		}
	})
}

func TestRandomDesigns(t *testing.T) {
	for variance, want := range map[float64][2]float64{
		0: {-14.68962218, -14.68962218}, 1: {-17.97004154, -17.91135301}, 16: {-46.14431943, -23.00738520},
	} {
		must.Near(t, "exact mean", MeanRattling(8, variance), want[0], 1e-8)
		must.Near(t, "approximate mean", FentonWilkinson(8, variance), want[1], 1e-8)
	}
	draws := make([]float64, 20000)
	for seed := range draws {
		draws[seed] = RandomDesign(5, 3, uint64(seed)).Rattling()
	}
	mean, sd := stat.MeanStdDev(draws, nil)
	must.Near(t, "sampled mean", mean, MeanRattling(5, 3), 4*stat.StdErr(sd, float64(len(draws))))
}

func TestRadiiHaveTheStatedCovariance(t *testing.T) {
	u := Design{0, 0.5, -1, 2}
	r, err := NewRadii(u, 1)
	if err != nil {
		t.Fatal(err)
	}
	const steps, dt = 40000, 0.25
	velocities := mat.NewDense(steps, len(u), nil)
	for step := range steps {
		before := r.State(nil)
		r.AdvanceTo(dt * float64(step+1))
		floats.Scale(1/math.Sqrt(dt), floats.SubTo(velocities.RawRowView(step), r.State(nil), before))
	}
	var c mat.SymDense
	stat.CovarianceMatrix(&c, velocities, nil)
	logDet, _ := mat.LogDet(&c)
	must.Near(t, "sampled rattling", logDet/2, u.Rattling(), 0.03)
	must.Near(t, "sampled covariance", c.At(0, 1), u.Covariance().At(0, 1), 0.012)
	if _, err := NewRadii(Design{1}, 1); err == nil {
		t.Error("one particle was accepted")
	}
}
