include: _tool_template_yaml
task: vamps_tool_konkour_en
variant: {regime: tool, split: konkour_en}
