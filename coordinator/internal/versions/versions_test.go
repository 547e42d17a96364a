package versions

import "testing"

func TestRequirementAllows(t *testing.T) {
	for _, test := range []struct {
		requirement, version string
		want                 bool
	}{
		{"", "0.0.1", true},
		{"1.2.0", "1.2.0", true},
		{"=1.2.0", "1.2.1", false},
		{">=1.2.0, <2.0.0", "1.10.0", true},
		{">=1.2.0,<2.0.0", "2.0.0", false},
		{"<2.0.0", "2.0.0-rc1", false},
		{"<2.0.0", "1.9.0-rc1", true},
		{"<2.0.0-rc2", "2.0.0-rc1", true},
		{">1.0.0b1", "1.0.0-b2", true},
		{">=1.0.0", "1.0.0rc1", false},
		{"<= 1.2.0", "1.2.0+build.5", true},
	} {
		requirement, err := ParseRequirement(test.requirement)
		if err != nil {
			t.Fatal(err)
		}
		version, err := Parse(test.version)
		if err != nil {
			t.Fatal(err)
		}
		if got := requirement.Allows(version); got != test.want {
			t.Errorf("%q allows %s: got %v", test.requirement, test.version, got)
		}
	}
}

func TestMalformedRequirementsAreRefused(t *testing.T) {
	for _, text := range []string{"1.2", "v1.2.0", "~1.2.0", ">=", "01.2.0", "1.2.0.1", "latest"} {
		if _, err := ParseRequirement(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
