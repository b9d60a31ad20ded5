include: _tool_template_yaml
task: vamps_tool_konkour_fa
variant: {regime: tool, split: konkour_fa}
