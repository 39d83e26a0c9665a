lifc_library(loihi2 chip USES target reference)
lifc_embed(lifc_loihi2 lifc::loihi2::scripts scripts run.py chip.py lava_runs.py
           ${shared_scripts})

lifc_library(loihi2_device device USES device PRIVATE nlohmann_json::nlohmann_json
             ${CMAKE_DL_LIBS})

# In C, so that the worker loads no C++ library that could clash with the Python environment's.
add_executable(lifc-python-worker device/python_worker.c)
target_link_libraries(lifc-python-worker PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(lifc-python-worker PRIVATE -fno-sanitize=all)
target_link_options(lifc-python-worker PRIVATE -fno-sanitize=all)
add_dependencies(lifc_loihi2_device lifc-python-worker)
