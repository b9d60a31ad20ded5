# The benchmarks that papers on visual mathematics usually report. They have no common score.
group: visual_math
task:
  - flowverse
  - mathverse
  - mathvision_test
  - mathvista_testmini
  - wemath_testmini
  - dynamath
