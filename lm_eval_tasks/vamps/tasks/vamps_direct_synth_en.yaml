include: _template_yaml
task: vamps_direct_synth_en
variant: {regime: direct, split: synth_en}
