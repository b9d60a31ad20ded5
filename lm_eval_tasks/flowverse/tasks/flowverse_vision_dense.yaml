include: _template_yaml
task: flowverse_vision_dense
variant: vision_dense
doc_to_text: "{{EC1}} {{EC2}} {{only_question}}"
doc_to_image: [img_1]
