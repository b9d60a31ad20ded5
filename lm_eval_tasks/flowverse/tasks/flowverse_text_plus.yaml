include: _template_yaml
task: flowverse_text_plus
variant: text_plus
doc_to_text: >-
  {% if fully_question and not generated %}{{fully_question}} {{IP}}
  {% else %}{{DI}} {{IP}} {{EC1}} {{EC2}} {{only_question}}{% endif %}
doc_to_image: []
