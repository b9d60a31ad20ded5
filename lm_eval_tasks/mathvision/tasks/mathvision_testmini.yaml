include: _template_yaml
task: mathvision_testmini
variant: testmini
