include: _template_yaml
task: flowverse_raw
variant: raw
doc_to_text: >-
  {% if question %}{{question}}
  {% else %}{{DI}} {{EC1}} {{EC2}} {{only_question}}{% endif %}
doc_to_image: [raw]
