include: _template_yaml
task: mathvision_test
variant: test
