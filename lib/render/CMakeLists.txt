hwf_library(render hwf_fleet hwf_calibrate)
hwf_embed(hwf_render hwf_frame_style page/frame.css)
hwf_embed(hwf_render hwf_page_style page/page.css)
