include: _template_yaml
task: vamps_provided_synth_en
variant: {regime: provided, split: synth_en}
